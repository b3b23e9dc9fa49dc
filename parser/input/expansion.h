// Limits how much may be unpacked from one file, so that a small file cannot keep us busy for
// hours.
#pragma once

#include "parser/input/file_stream.h"

// Zeroed, with `file` set, nothing has been unpacked.
typedef struct {
    const InputFile *file;
    uint64_t unpacked, unpacked_without_records;
    bool is_exceeded;
} Expansion;

// Gives the same bytes as `below`, counts them, and ends with a problem at the limit.
Stream *expansion_count(Expansion *expansion, Stream *below);
// False, with the reason, if the limit has been passed.
bool expansion_check(const Expansion *expansion, Error *error);
