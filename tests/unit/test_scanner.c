#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "base/text.h"
#include "parser/input/file_stream.h"
#include "parser/scan/fast_path.h"
#include "parser/scan/scan_thread.h"
#include "tests/unit/unit.h"

static Text read_file(const char *path) {
    Text text = {0};
    assert_true(file_read_whole(path, 1 << 24, &text));
    return text;
}

static uint64_t next_random(uint64_t *state) {
    return *state = hash_number(1, *state);
}

TEST(every_search_stops_at_the_same_byte) {
    static const char odd[] = "\n\n\n\r!&.i;:I\xc3\t\\\xa6";
    Text log = read_file("samples/convolution_graph.log");
    uint64_t random = 0;
    for (size_t i = 0; i < 60; i++) {
        log.data[next_random(&random) % log.size] = odd[next_random(&random) % (sizeof odd - 1)];
    }
    size_t size = log.size;
    text_append(&log, (Slice){(char[FAST_PATH_OVERREAD]){0}, FAST_PATH_OVERREAD});
    FastPathSearch *const searches[] = {fast_path_search_portable, fast_path_search_for_this_cpu()};
    for (size_t start = 2; start < size; start++) {
        uint64_t expected_lines = 0;
        const char *expected = fast_path_search_bytewise(log.data + start, &expected_lines);
        for (size_t i = 0; i < 2; i++) {
            uint64_t lines = 0;
            assert_ptr_equal(searches[i](log.data + start, &lines), expected);
            assert_int_equal(lines, expected_lines);
        }
    }
    text_free(&log);
}

static bool note_record(void *events, const Record *record) {
    text_printf(events, "%d %d %d %.*s %.*s %d\n%.*s", (int)record->number, (int)record->line,
                record->cut, SLICE_ARGS(record->function), SLICE_ARGS(record->time),
                (int)record->trailer.thread, SLICE_ARGS(record->body));
    return true;
}

static void note_damage(void *events, uint64_t line, const char *message) {
    text_printf(events, "%d %s\n", (int)line, message);
}

typedef struct {
    int socket;
    Slice bytes;
    uint64_t random;
} Writer;

static void *write_in_chunks(void *context) {
    Writer *writer = context;
    // The first reads are short, and a packet that one does not take whole is lost.
    for (size_t size = 4096; writer->bytes.size > 0;
         size = 1 + next_random(&writer->random) % 700) {
        size = size % 4 == 1 ? size % 3 + 1 : size;
        size = size < writer->bytes.size ? size : writer->bytes.size;
        ssize_t written = write(writer->socket, writer->bytes.data, size);
        writer->bytes =
            slice_skip(writer->bytes, written > 0 ? (size_t)written : writer->bytes.size);
    }
    close(writer->socket);
    return NULL;
}

// A socket of packets gives each read exactly one chunk, where a pipe would join them.
static void scan_in_chunks(Slice bytes, uint64_t seed, Text *events) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    Writer writer = {ends[1], bytes, seed};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, write_in_chunks, &writer), 0);
    Error error;
    InputFile file;
    assert_true(input_file_open(&file, "-", &error));
    Source *source = source_of_stream(file_stream_open(&file));
    (seed % 2 == 0 ? scanner_run : scan_thread_run)(
        source, &(ScanListener){events, note_record, .on_damage = note_damage});
    source_close(source);
    input_file_free(&file);
    pthread_join(thread, NULL);
}

static void assert_any_split_gives_the_same(Slice bytes) {
    Text whole = {0};
    Source *source = source_of_bytes(bytes);
    scanner_run(source, &(ScanListener){&whole, note_record, .on_damage = note_damage});
    source_close(source);
    assert_contains(text_string(&whole), "NUL bytes");
    for (uint64_t seed = 0; seed < 40; seed++) {
        Text split = {0};
        scan_in_chunks(bytes, seed, &split);
        assert_string_equal(text_string(&split), text_string(&whole));
        text_free(&split);
    }
    text_free(&whole);
}

TEST(any_split_into_chunks_gives_the_same_records) {
    Text log = read_file("tests/inputs/corpus/failures/sticky_error-legacy.log");
    for (size_t i = 9000; i < 11000 && i < log.size; i++) {
        log.data[i] = 0;
    }
    assert_any_split_gives_the_same(text_slice(&log));
    Text wide = {0};
    for (size_t i = 0; i < log.size; i++) {
        text_append(&wide, (Slice){(char[]){log.data[i], 0}, 2});
    }
    assert_any_split_gives_the_same(text_slice(&wide));
    text_free(&wide);
    text_free(&log);
}

static bool note_tf32_override(void *found, const Record *record) {
    assert_true(record->has_trailer);
    text_printf(found, "%d", record->trailer.tf32_override);
    return true;
}

TEST(the_tf32_override_is_read_with_and_without_labels) {
    static const char *const endings[] = {"; NVIDIA_TF32_OVERRIDE=0.", ".",
                                          "; NVIDIA_TF32_OVERRIDE=1.",
                                          "; NVIDIA_TF32_OVERRIDE=0x."};
    for (int labelled = 0; labelled < 2; labelled++) {
        const char *label = labelled ? "[rank0]:" : "";
        Text log = {0};
        for (size_t i = 0; i < 4; i++) {
            text_printf(&log,
                        "%sI! CuDNN (v8907) function cudnnCreate() called:\n"
                        "%si! Time: 2026-01-02T03:04:05.000006 (0d+0h+0m+0s since start)\n"
                        "%si! Process=7; Thread=7; GPU=NULL; Handle=NULL; StreamId=NULL%s\n",
                        label, label, label, endings[i]);
        }
        Text found = {0};
        Source *source = source_of_bytes(text_slice(&log));
        scan_thread_run(source, &(ScanListener){&found, .on_record = note_tf32_override});
        source_close(source);
        assert_string_equal(text_string(&found), "1023");
        text_free(&found);
        text_free(&log);
    }
}
