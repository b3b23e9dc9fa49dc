#include "model/job/job.h"
#include "tests/unit/unit.h"

static void assert_beside(Job *job, const char *name, const char *expected) {
    Error error;
    Stream *stream = job_open_beside(job, job->files.items[0], name, &error);
    assert_int_equal(stream != NULL, expected != NULL);
    if (stream != NULL && expected != NULL) {
        Text text = {0};
        assert_true(stream_read_whole(stream, 1 << 20, &text));
        assert_contains(text_string(&text), expected);
        text_free(&text);
        stream_close(stream);
    }
}

// The archive holds run/a.safetensors, run/cudnn.log, run/b.safetensors and other/c.safetensors.
TEST(a_file_beside_a_log_in_an_archive_opens_in_any_order) {
    Job job = {0};
    Error error;
    assert_true(job_list_files(&job, (const char *[]){"tests/data/jobs/tensors.tgz"}, 1, &error));
    assert_int_equal(job.files.count, 1);
    Stream *held = job_open_beside(&job, job.files.items[0], "a.safetensors", &error);
    assert_beside(&job, "b.safetensors", "second");
    assert_beside(&job, "a.safetensors", "first");
    assert_beside(&job, "c.safetensors", NULL);
    assert_true(slice_is(stream_start(held), "first\n"));
    stream_close(held);
    job_free(&job);
}

TEST(only_files_in_the_folder_of_a_log_are_beside_it) {
    Job job = {0};
    Error error;
    const char *log = "tests/data/jobs/order/cudnn-100.log";
    assert_true(job_list_files(&job, &log, 1, &error));
    assert_beside(&job, "cudnn-900.log", "Process=900");
    assert_beside(&job, "../tensors.tgz", NULL);
    assert_beside(&job, "..", NULL);
    job_free(&job);
}
