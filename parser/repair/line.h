// Classifies a line that tidy_line has cleaned, and finds where cuDNN's text starts after any
// prefix.
#pragma once

#include "parser/records/record.h"

typedef enum {
    LINE_OTHER,
    LINE_HEADER,
    LINE_FOREIGN_HEADER, // of cuBLAS or another library that logs in much the same form
    LINE_TORN_HEADER,
    LINE_BODY,
    LINE_TIME,
    LINE_PROCESS,
    LINE_CONTINUATION, // of a traceback's reason
    LINE_ELISION,      // "[...]"
} LineKind;

typedef struct {
    LineKind kind;
    Slice prefix;
    Slice text; // after the mark, with its indentation; of a header, what follows it
    bool marked;
    bool is_plain; // its text is known to be printable ASCII, without an elision
    size_t indent; // of its text; set only if that is plain
    Record header; // its level, version and function
} Line;

// Consumes one line. If several lines were joined, only the first is consumed. That shows in a
// header or a mark such as "i!" in the middle of the text.
void line_take(Slice *cursor, Line *line);

// The kind of a line that follows a header, from its text without the blanks around it.
static inline LineKind line_kind_of(Slice text) {
    return slice_starts_with(text, "Time: ")     ? LINE_TIME
           : slice_starts_with(text, "Process=") ? LINE_PROCESS
                                                 : LINE_BODY;
}

static inline bool is_word_character(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '_';
}
