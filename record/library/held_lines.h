// Memory that `record` shares with the recorded processes. Each holds there the last lines of its
// log, until it writes them to the file. So a repeated call needs no system call, and yet nothing
// is lost if the process is killed: the recorder then writes those lines itself.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_HELD_BYTES = 16 * 1024, MOST_HOLDERS = 1024 };

typedef struct {
    uint64_t inode;          // of the log
    _Atomic uint64_t offset; // where the bytes belong in it
    _Atomic uint64_t size;
    _Atomic bool has_stopped; // the process went on unrecorded
    char bytes[MOST_HELD_BYTES];
} HeldLines;

typedef struct {
    uint64_t cookie; // in another container, the same path can name another file
    _Atomic uint64_t taken;
    HeldLines holders[MOST_HOLDERS];
} HeldLinesTable;
