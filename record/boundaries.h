// Finds the places at which a log can be cut without splitting a call.
#pragma once

#include "base/slice.h"

// Consumes records up to the end of the next trailer, and gives the process that it names. A record
// that cuDNN cut has no trailer, and goes with the one after it. False if there is no whole one.
bool boundaries_take_records(Slice *cursor, uint64_t *process);

// The offsets of the nearest whole records that open a call of the application.
typedef struct {
    size_t before; // 0 if there is none
    size_t from;   // the text's size if there is none
} CallStarts;

// If `starts_with_a_call` is false, the text may start among the trials of an algorithm search.
CallStarts boundaries_round(Slice text, size_t offset, bool starts_with_a_call);

// For whole lines of a light log: the offset of the first section that starts at `offset` or later,
// or else the size of the text. The offset is 0 or 1.
size_t boundaries_next_section(Slice text, size_t offset);
