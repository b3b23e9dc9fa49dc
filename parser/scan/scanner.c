// There are three ways to read, which give the same records. A record that is exactly as cuDNN
// wrote it is handed on straight from the read buffer. Other records go line by line through the
// gatherer, which has a fast path for lines that only have a prefix, and a general path for all
// others.
#include "parser/scan/scanner.h"

#include "base/memory.h"
#include "parser/repair/containers.h"
#include "parser/repair/gatherer.h"
#include "parser/scan/fast_path.h"

// What one read gives should still be in the processor's cache when it is searched.
enum { READ_SIZE = 128 * 1024, BUFFER_SIZE = 1024 * 1024, LONGEST_TRAILER = 256 };

_Static_assert((int)PLAIN_TEXT_OVERREAD <= (int)FAST_PATH_OVERREAD,
               "the buffer's padding serves both");

typedef struct {
    Source *source;
    const ScanListener *listener;
    FastPathSearch *search;
    const BufferKeeper *keeper; // or NULL
    ReadBuffer buffer;
    bool buffer_is_kept; // the keeper has records that point into it
    Slice unread;        // a NUL follows it
    bool at_end, stopped;
    uint64_t line;          // where `unread` starts
    uint64_t overlong_line; // the last line that was reported as too long
    RecordCache cache;
    Containers containers;
    Gatherer *gatherer;
} Scanner;

// Makes room for `room` bytes and the padding after the unread text, and gives where that text is.
static char *make_room(Scanner *scanner, size_t room) {
    Slice unread = scanner->unread;
    size_t needed = unread.size + room + FAST_PATH_OVERREAD;
    ReadBuffer *buffer = &scanner->buffer;
    if (scanner->buffer_is_kept) {
        size_t offset = (size_t)(unread.data - buffer->bytes);
        if (offset + needed <= buffer->capacity) {
            return buffer->bytes + offset;
        }
        // The keeper only reads the old buffer, so the unread text can still be copied from it.
        *buffer = scanner->keeper->exchange(scanner->listener->context, *buffer);
        scanner->buffer_is_kept = false;
    }
    char *outgrown = NULL;
    if (needed > buffer->capacity) {
        outgrown = buffer->bytes;
        buffer->capacity = needed + room > BUFFER_SIZE ? needed + room : BUFFER_SIZE;
        buffer->bytes = memory_resize(NULL, buffer->capacity, 1);
    }
    memmove(buffer->bytes, unread.data, unread.size);
    free(outgrown);
    return buffer->bytes;
}

// Reads at least as much as is unread, so that searching that text again takes linear time in all.
static void read_more(Scanner *scanner) {
    size_t kept = scanner->unread.size;
    size_t room = kept > READ_SIZE ? kept : READ_SIZE;
    char *start = make_room(scanner, room);
    size_t added = 0;
    while (!scanner->at_end && (added == 0 || added < kept)) {
        size_t got = source_read(scanner->source, start + kept + added, room - added);
        scanner->at_end = got == 0;
        added += got;
    }
    memset(start + kept + added, 0, FAST_PATH_OVERREAD);
    scanner->unread = (Slice){start, kept + added};
}

static bool take_unaltered_record(Scanner *scanner) {
    if (!slice_starts_with(scanner->unread, "I! ") || !gatherer_is_idle(scanner->gatherer)) {
        return false;
    }
    uint64_t lines = 0;
    const char *stop = NULL;
    for (;;) {
        lines = 0;
        stop = scanner->search(scanner->unread.data + strlen("I!"), &lines);
        if (slice_end(scanner->unread) - stop >= LONGEST_TRAILER || scanner->at_end ||
            scanner->unread.size > RECORD_LIMIT) {
            break;
        }
        read_more(scanner);
    }
    Record record;
    Slice rest = scanner->unread;
    if (stop - rest.data > RECORD_LIMIT / 2 ||
        !record_take_unaltered(&rest, stop, &scanner->cache, &record)) {
        return false;
    }
    record.number = gatherer_count_header(scanner->gatherer);
    record.line = scanner->line;
    scanner->buffer_is_kept = scanner->keeper != NULL;
    scanner->stopped = !(scanner->keeper != NULL
                             ? scanner->keeper->on_record_in_buffer
                             : scanner->listener->on_record)(scanner->listener->context, &record);
    scanner->line += lines + 2;
    scanner->unread = rest;
    return true;
}

// A line also ends at a NUL, since the text that cudnnSetCallback gets has NULs for line ends.
static size_t find_line_end(Scanner *scanner) {
    for (;;) {
        size_t size = (size_t)(strchrnul(scanner->unread.data, '\n') - scanner->unread.data);
        if (size > LINE_LIMIT) {
            // The end is kept, since a header may follow hours of progress bar.
            scanner->unread = slice_skip(scanner->unread, LINE_LIMIT / 2);
            if (scanner->overlong_line != scanner->line) {
                scanner->overlong_line = scanner->line;
                gatherer_add_hole(
                    scanner->gatherer, scanner->line,
                    "this line is longer than the limit of 1 MiB; only its end was read");
            }
        } else if (size < scanner->unread.size || scanner->at_end) {
            return size;
        } else {
            read_more(scanner);
        }
    }
}

// In the text that cudnnSetCallback gets, one NUL ends a line and two end a record.
static void pass_nul_bytes(Scanner *scanner) {
    uint64_t count = 0;
    while (scanner->unread.size > 0 && scanner->unread.data[0] == '\0') {
        count++;
        scanner->unread = slice_skip(scanner->unread, 1);
        if (scanner->unread.size == 0 && !scanner->at_end) {
            read_more(scanner);
        }
    }
    gatherer_add_nul_bytes(scanner->gatherer, scanner->line, count);
}

static bool take_common_lines(Scanner *scanner) {
    uint64_t count = gatherer_take_common_lines(scanner->gatherer, scanner->line, &scanner->unread);
    scanner->line += count;
    scanner->stopped = gatherer_is_stopped(scanner->gatherer);
    return count > 0;
}

static void take_line(Scanner *scanner) {
    size_t size = find_line_end(scanner);
    Slice line = slice_without_suffix((Slice){scanner->unread.data, size}, "\r");
    if (containers_unwrap(&scanner->containers, &line)) {
        gatherer_add_line(scanner->gatherer, scanner->line, line);
    }
    scanner->unread = slice_skip(scanner->unread, size);
    if (slice_take(&scanner->unread, "\n")) {
        scanner->line++;
    } else if (scanner->unread.size > 0) {
        pass_nul_bytes(scanner);
    }
    scanner->stopped = gatherer_is_stopped(scanner->gatherer);
}

void scanner_run_with_keeper(Source *source, const ScanListener *listener,
                             const BufferKeeper *keeper) {
    Scanner scanner = {
        .source = source,
        .listener = listener,
        .search = fast_path_search_for_this_cpu(),
        .keeper = keeper,
        .unread = slice_of(""),
        .line = 1,
        .gatherer = gatherer_new(listener),
    };
    while (!scanner.stopped && (scanner.unread.size > 0 || !scanner.at_end)) {
        if (scanner.unread.size < strlen("I! ") && !scanner.at_end) {
            read_more(&scanner);
        } else if (slice_take(&scanner.unread, "\n")) {
            scanner.line++;
        } else if (!take_unaltered_record(&scanner) && !take_common_lines(&scanner)) {
            take_line(&scanner);
        }
    }
    Slice unfinished;
    while (!scanner.stopped && containers_take_unfinished(&scanner.containers, &unfinished)) {
        gatherer_add_line(scanner.gatherer, scanner.line, unfinished);
    }
    gatherer_finish(scanner.gatherer);
    if (source_problem(source) != NULL && listener->on_damage != NULL) {
        listener->on_damage(listener->context, scanner.line, source_problem(source));
    }
    containers_free(&scanner.containers);
    if (keeper != NULL && scanner.buffer_is_kept) {
        scanner.buffer = keeper->exchange(listener->context, scanner.buffer);
    }
    free(scanner.buffer.bytes);
}

void scanner_run(Source *source, const ScanListener *listener) {
    scanner_run_with_keeper(source, listener, NULL);
}
