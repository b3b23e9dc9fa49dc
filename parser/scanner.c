#include "parser/scanner.h"

#include "base/memory.h"

enum { READ_SIZE = 256 * 1024, LONGEST_HEADER = 512 };

typedef struct {
    Source *source;
    const ScanListener *listener;
    char *buffer;
    size_t capacity;
    Slice unread;
    bool at_end;
    uint64_t line; // where `unread` starts
    uint64_t headers;
    bool gap_has_nul, gap_has_fragment; // each is reported once between two records
} Scanner;

static void read_more(Scanner *scanner) {
    size_t kept = scanner->unread.size;
    memmove(scanner->buffer, scanner->unread.data, kept);
    if (kept + READ_SIZE > scanner->capacity) {
        scanner->capacity *= 2;
        scanner->buffer = memory_resize(scanner->buffer, scanner->capacity, 1);
    }
    size_t size = kept;
    while (!scanner->at_end && size < kept + READ_SIZE) {
        size_t got = source_read(scanner->source, scanner->buffer + size, kept + READ_SIZE - size);
        scanner->at_end = got == 0;
        size += got;
    }
    scanner->unread = (Slice){scanner->buffer, size};
}

static void consume_until(Scanner *scanner, const char *position) {
    Slice consumed = slice_between(scanner->unread.data, position);
    scanner->line += slice_count_lines(consumed);
    scanner->unread = slice_skip(scanner->unread, consumed.size);
}

static void report_damage(Scanner *scanner, const char *position, const char *message) {
    uint64_t line =
        scanner->line + slice_count_lines(slice_between(scanner->unread.data, position));
    scanner->listener->on_damage(scanner->listener->context, line, message);
}

// The first whole header in `text`, wherever in a line it starts, or NULL.
static const char *find_header(Slice text) {
    while (text.size > 1) {
        const char *found = slice_find(slice_skip(text, 1), "! CuDNN (v");
        if (found == NULL) {
            break;
        }
        Slice cursor = slice_between(found - 1, slice_end(text));
        Record ignored;
        if (record_take_header(&cursor, &ignored)) {
            return found - 1;
        }
        text = slice_between(found, slice_end(text));
    }
    return NULL;
}

// Text between records belongs to someone else, unless it shows that a record was lost.
static void pass_gap(Scanner *scanner, const char *end) {
    Slice gap = slice_trim(slice_between(scanner->unread.data, end));
    const char *nul = gap.size > 0 ? memchr(gap.data, '\0', gap.size) : NULL;
    if (nul != NULL && !scanner->gap_has_nul) {
        scanner->gap_has_nul = true;
        report_damage(scanner, nul,
                      "NUL bytes stand in place of records; if several processes wrote this "
                      "file, put %i in the name in CUDNN_LOGDEST_DBG");
    }
    const char *fragment = slice_find(gap, "! CuDNN (");
    if (fragment == NULL) {
        fragment = slice_find(gap, "; Handle=");
        // cuBLAS writes much the same trailer.
        fragment = slice_find(gap, "! cuBLAS") == NULL ? fragment : NULL;
    }
    if (fragment != NULL && !scanner->gap_has_fragment) {
        scanner->gap_has_fragment = true;
        report_damage(scanner, fragment, "part of a record, without a whole header");
    }
    consume_until(scanner, end);
}

static bool skip_to_header(Scanner *scanner) {
    for (;;) {
        const char *header = find_header(scanner->unread);
        if (header != NULL) {
            pass_gap(scanner, header);
            return true;
        }
        if (scanner->at_end) {
            pass_gap(scanner, slice_end(scanner->unread));
            return false;
        }
        // What is kept back may be the first half of a header, so pass_gap must not see it.
        if (scanner->unread.size > LONGEST_HEADER) {
            pass_gap(scanner, slice_end(scanner->unread) - LONGEST_HEADER);
        }
        read_more(scanner);
    }
}

// With `unread` at a header, reads on until the next one is in the buffer, and gives its place.
static const char *find_record_end(Scanner *scanner) {
    for (;;) {
        const char *next = find_header(slice_skip(scanner->unread, 1));
        if (next != NULL) {
            return next;
        }
        if (scanner->at_end) {
            return slice_end(scanner->unread);
        }
        if (scanner->unread.size >= SCANNER_RECORD_LIMIT) {
            return slice_end(scanner->unread) - LONGEST_HEADER;
        }
        read_more(scanner);
    }
}

static bool scan_record(Scanner *scanner, const char *end) {
    Record record = {.number = ++scanner->headers, .line = scanner->line};
    Slice text = slice_between(scanner->unread.data, end);
    record_take_header(&text, &record);
    Slice rest = record_take_body(text, &record);
    if (!record.has_trailer) {
        Error damage;
        error_format(&damage, "the record of %.*s %s", SLICE_ARGS(record.function),
                     record.cut ? "is cut short" : "has lost its process and thread");
        report_damage(scanner, scanner->unread.data, damage.message);
    }
    bool go_on = scanner->listener->on_record(scanner->listener->context, &record);
    consume_until(scanner, rest.data);
    scanner->gap_has_nul = scanner->gap_has_fragment = false;
    return go_on;
}

void scanner_run(Source *source, const ScanListener *listener) {
    Scanner scanner = {.source = source, .listener = listener, .line = 1};
    scanner.capacity = (size_t)2 * READ_SIZE;
    scanner.buffer = memory_resize(NULL, scanner.capacity, 1);
    scanner.unread = (Slice){scanner.buffer, 0};
    while (skip_to_header(&scanner) && scan_record(&scanner, find_record_end(&scanner))) {
    }
    if (source_problem(source) != NULL) {
        listener->on_damage(listener->context, scanner.line, source_problem(source));
    }
    free(scanner.buffer);
}
