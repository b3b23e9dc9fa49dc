// A file that may be an archive: its listing, its logs, and the files that lie beside them.
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

static void read_beside(Job *job, const char *log) {
    Stream *stream = job_open_beside(job, log, "values.safetensors", &(Error){""});
    if (stream != NULL) {
        Text text = {0};
        stream_read_whole(stream, 1 << 20, &text);
        text_free(&text);
        stream_close(stream);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int file = memfd_create("archive", MFD_CLOEXEC);
    if (file < 0 || write(file, data, size) != (ssize_t)size) {
        abort();
    }
    Job job = {0};
    const char *path = arena_printf(&job.arena, "/proc/self/fd/%d", file);
    Selection *everything = selection_new();
    if (job_read(&job, &path, 1, everything, (JobVisitor){0}, &(Error){""})) {
        // Going backwards opens the archive again.
        for (size_t i = job.files.count; i-- > 0 && job.files.count - i <= 4;) {
            read_beside(&job, job.files.items[i]);
        }
    }
    selection_free(everything);
    job_free(&job);
    close(file);
    return 0;
}
