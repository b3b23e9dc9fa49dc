// One record of a log: a header line, a body, and a trailer of time and thread.
#pragma once

#include "base/slice.h"

typedef enum { LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR } RecordLevel;

typedef struct {
    uint64_t process, thread;
    uint64_t handle, stream; // 0 for none, and for the default stream
} Trailer;

typedef struct {
    uint64_t number; // the place of its header among the file's headers, from 1
    uint64_t line;   // of the header
    RecordLevel level;
    uint32_t version; // as logged: 7402, 91900
    Slice function;
    Slice body; // the lines between header and trailer, with their marks
    bool cut;   // the body ends early
    Slice time; // empty if lost
    bool has_trailer;
    Trailer trailer;
} Record;

// Reads "I! CuDNN (v7402) function NAME() called:" and its line end off the cursor.
bool record_take_header(Slice *cursor, Record *record);

// Splits the text between two headers into the record's body and trailer, and returns the rest.
Slice record_take_body(Slice text, Record *record);

// Consumes the "i!", "w!" or "e!" that starts a line of a record.
bool record_take_mark(Slice *line);

// Consumes a pointer as cuDNN prints it on any system; the spellings of null give 0.
bool record_take_pointer(Slice *cursor, uint64_t *address);

// Whether the first line of a body has `text` in it.
bool record_opens_with(Slice body, const char *text);
