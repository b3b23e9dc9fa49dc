// A record that is being put together from its lines.
#pragma once

#include "base/text.h"
#include "parser/records/listener.h"
#include "parser/repair/label.h"
#include "parser/repair/line.h"

enum { LONGEST_TRAILER_LINE = 1024 };

typedef enum {
    PARTIAL_RECORD,
    PARTIAL_FOREIGN,  // another library's
    PARTIAL_HEADLESS, // lines whose header is missing
    PARTIAL_HOLE,     // nothing but the place where records are missing
} PartialKind;

// What ended a record. A whole one ends on its "Process=" line.
typedef enum { END_WHOLE, END_NEXT_RECORD, END_OF_LOG, END_HOLE, END_LIMIT } PartialEnd;

typedef struct PartialRecord {
    PartialKind kind;
    PartialEnd end;
    Record record;
    bool marked, lines_marked, is_traceback, has_time, has_block, has_nesting;
    bool takes_plain_fields; // its label is fixed, and it has had only ordinary fields so far
    bool unfinished_line;    // its last line stops short
    Text text;               // the function's name, and then the lines as cuDNN would write them
    size_t name_size;
    size_t fields_size; // of the lines after the name, up to the first that does not end in ; or :
    uint64_t line_count, last_line;
    size_t first_indent;
    char suffix[24]; // the start of any text that follows its header on the same line
    size_t suffix_size;
    bool drops_fields; // the field lines from some point on cannot be trusted, and are left out

    // For the gatherer and ownership.c.
    bool has_fixed_label; // a line has had exactly the label of the one before it
    bool open;
    bool indexed;                        // it can be found by its label
    size_t counted_bytes;                // towards the gatherer's limits
    struct PartialRecord *next;          // in the order of delivery
    struct PartialRecord *older, *newer; // among the open records
    Label label, header_label;
} PartialRecord;

// `partial` is zeroed or has been used before; its memory is kept.
void partial_begin(PartialRecord *partial, PartialKind kind, const Line *header, uint64_t line);
void partial_add(PartialRecord *partial, const Line *line, uint64_t number,
                 const ScanListener *listener);

static inline void partial_append_plain(PartialRecord *partial, Slice text, uint64_t number) {
    size_t size = strlen("i!") + text.size + strlen("\n");
    char *end = text_reserve(&partial->text, size);
    partial->text.size += size;
    partial->line_count++;
    partial->last_line = number;
    memcpy(end, (char[]){'i', '!'}, 2);
    memcpy(end + size - 1, "\n", 2);
    memcpy(end + 2, text.data, text.size);
}

// Lets the two functions below take a record's first line. That line is plain, and has the label of
// the header, which is known to be a writer's.
static inline void partial_expect_plain(PartialRecord *partial, const Line *line) {
    partial->has_fixed_label = true;
    if (line->kind == LINE_BODY && partial->kind == PARTIAL_RECORD && partial->marked &&
        partial->record.level == LEVEL_INFO && !partial->drops_fields) {
        partial->takes_plain_fields = partial->lines_marked = true;
        partial->first_indent = line->indent;
    }
}

// The fast path of partial_add, for a line of the kind LINE_BODY whose text is plain. Returns false
// and does nothing unless the line is an ordinary field after other ordinary fields.
static inline bool partial_add_plain_field(PartialRecord *partial, const Line *line,
                                           uint64_t number) {
    Slice text = line->text;
    char first = text.data[line->indent];
    char last = text.data[text.size - 1];
    // A traceback's lines start with "Info", "Error" or "Warning".
    if (first == 'I' || first == 'E' || first == 'W' || (last != ';' && last != ':') ||
        !partial->takes_plain_fields || partial->text.size + text.size > RECORD_LIMIT) {
        return false;
    }
    partial->has_nesting |= line->indent != partial->first_indent;
    partial->has_block |= last == ':';
    partial->fields_size += strlen("i!") + text.size + strlen("\n");
    partial_append_plain(partial, text, number);
    return true;
}

// The same for a plain line of the kind LINE_TIME or LINE_PROCESS.
static inline bool partial_add_plain_trailer(PartialRecord *partial, const Line *line,
                                             uint64_t number) {
    if (!partial->has_fixed_label || partial->unfinished_line || partial->suffix_size > 0 ||
        line->indent != 1 || line->text.size >= LONGEST_TRAILER_LINE ||
        partial->text.size + line->text.size > RECORD_LIMIT ||
        (partial->has_time && line->kind == LINE_TIME)) {
        return false;
    }
    partial->takes_plain_fields = false;
    partial->has_time |= line->kind == LINE_TIME;
    partial_append_plain(partial, line->text, number);
    return true;
}

// Ignores the record's further fields, or all its fields if `from_start` is set, and reports the
// reason as damage.
void partial_drop_fields(PartialRecord *partial, bool from_start, uint64_t line, const char *cause,
                         const ScanListener *listener);
// Gives the listener the record and its damage, or tells it that the record is lost. Returns false
// if the listener asks to stop.
bool partial_deliver(PartialRecord *partial, RecordCache *cache, const ScanListener *listener);

void listener_report(const ScanListener *listener, uint64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define OVERWRITING_ADVICE                                                                         \
    "if several processes wrote this file, put %%i in the name in CUDNN_LOGDEST_DBG"
