// A record that is being put together from its lines.
#pragma once

#include "base/text.h"
#include "parser/records/listener.h"
#include "parser/repair/label.h"
#include "parser/repair/line.h"

typedef enum {
    PARTIAL_RECORD,
    PARTIAL_FOREIGN,  // another library's
    PARTIAL_HEADLESS, // lines whose header is missing
    PARTIAL_HOLE,     // nothing but the place where records are missing
} PartialKind;

// Why a partial ended other than on its "Process=" line.
typedef enum { END_WHOLE, END_NEXT_RECORD, END_OF_LOG, END_HOLE, END_LIMIT } PartialEnd;

typedef struct PartialRecord {
    PartialKind kind;
    Record record;
    bool marked, lines_marked, is_traceback, has_time, has_block, has_nesting;
    bool unfinished_line; // its last line stops short
    Text text;            // the function's name, and then the lines as cuDNN would write them
    size_t name_size;
    uint64_t line_count, last_line;
    size_t first_indent;
    char suffix[24]; // how what follows its header starts
    size_t suffix_size;
    bool spoiled; // the field lines from some point on cannot be trusted, and are left out
    PartialEnd end;

    // For the gatherer.
    Label header_label, label;
    bool steady; // a line has had exactly the label of the one before it
    bool open;
    size_t counted_bytes;
    struct PartialRecord *next;
} PartialRecord;

// `partial` is zeroed or has been used before; its memory is kept.
void partial_begin(PartialRecord *partial, PartialKind kind, const Line *header, uint64_t line);
void partial_add(PartialRecord *partial, const Line *whole, uint64_t number,
                 const ScanListener *listener);
// Drops the fields that are still to come, or with `from_start` all, and reports why.
void partial_spoil(PartialRecord *partial, bool from_start, uint64_t line, const char *cause,
                   const ScanListener *listener);
// Hands the record, or its loss, and its damage to the listener. False if that asks to stop.
bool partial_deliver(PartialRecord *partial, const ScanListener *listener);

void listener_report(const ScanListener *listener, uint64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define OVERWRITING_ADVICE                                                                         \
    "if several processes wrote this file, put %%i in the name in CUDNN_LOGDEST_DBG"
