// Tells what a tidy line is, and where its own text starts.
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
    Record header; // its level, version and function
} Line;

// Consumes a line's worth. More is left where a header starts in mid-line, or where line ends were
// lost and the marks show where they stood.
void line_take(Slice *cursor, Line *line);
