// Where a log, as cuDNN writes it, may be cut.
#pragma once

#include "base/slice.h"

// Consumes records up to the end of the next trailer, and gives the process that it names. A record
// that cuDNN cut has no trailer, and goes with the one after it. False if there is no whole one.
bool boundaries_take_records(Slice *cursor, uint64_t *process);

// The offset of the first record from `from` on that opens a call and is whole, or the text's size.
size_t boundaries_next_call(Slice text, size_t from);
// The offset of the last such record before `end`, or 0.
size_t boundaries_last_call(Slice text, size_t end);
