// A record that is as cuDNN wrote it is handed on straight from the read buffer. Everything else
// goes line by line through the gatherer, which gives the same records many times more slowly.
#include "parser/scan/scanner.h"

#include "base/memory.h"
#include "parser/repair/containers.h"
#include "parser/repair/gatherer.h"
#include "parser/scan/fast_path.h"

enum { READ_SIZE = 256 * 1024, LONGEST_TRAILER = 256 };

typedef struct {
    Source *source;
    const ScanListener *listener;
    FastPathSearch *search;
    char *buffer;
    size_t capacity;
    Slice unread; // a NUL follows it
    bool at_end, stopped;
    uint64_t line;          // where `unread` starts
    uint64_t overlong_line; // the last that was reported
    RecordCache cache;
    Containers containers;
    Gatherer *gatherer;
} Scanner;

// Reads at least as much as is kept, so that looking at that again takes linear time in all.
static void read_more(Scanner *scanner) {
    size_t kept = scanner->unread.size;
    memmove(scanner->buffer, scanner->unread.data, kept);
    size_t room = kept > READ_SIZE ? kept : READ_SIZE;
    if (kept + room + FAST_PATH_OVERREAD > scanner->capacity) {
        scanner->capacity = kept + 2 * room + FAST_PATH_OVERREAD;
        scanner->buffer = memory_resize(scanner->buffer, scanner->capacity, 1);
    }
    size_t added = 0;
    while (!scanner->at_end && (added == 0 || added < kept)) {
        size_t got = source_read(scanner->source, scanner->buffer + kept + added, room - added);
        scanner->at_end = got == 0;
        added += got;
    }
    memset(scanner->buffer + kept + added, 0, FAST_PATH_OVERREAD);
    scanner->unread = (Slice){scanner->buffer, kept + added};
}

static bool take_unaltered_record(Scanner *scanner) {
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
    scanner->stopped = !scanner->listener->on_record(scanner->listener->context, &record);
    scanner->line += lines + 2;
    scanner->unread = rest;
    return true;
}

// A line ends at a NUL too: the callback form has those for line ends.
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

// One NUL ends a line of the callback form, and two a record.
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

void scanner_run(Source *source, const ScanListener *listener) {
    Scanner scanner = {
        .source = source,
        .listener = listener,
        .search = fast_path_search_for_this_cpu(),
        .buffer = memory_zeroed(1, FAST_PATH_OVERREAD),
        .line = 1,
        .gatherer = gatherer_new(listener),
    };
    scanner.unread = (Slice){scanner.buffer, 0};
    while (!scanner.stopped && (scanner.unread.size > 0 || !scanner.at_end)) {
        if (scanner.unread.size < strlen("I! ") && !scanner.at_end) {
            read_more(&scanner);
        } else if (slice_take(&scanner.unread, "\n")) {
            scanner.line++;
        } else if (!slice_starts_with(scanner.unread, "I! ") ||
                   !gatherer_is_idle(scanner.gatherer) || !take_unaltered_record(&scanner)) {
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
    free(scanner.buffer);
}
