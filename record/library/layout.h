// Where a call's numbers lie. The library cannot decode a call, so it sends the recorder a light
// log of that one call, and gets a CallLayout back. Both ends are of the same build.
#pragma once

#include <stddef.h>

#include "record/library/scan_kernel.h"

enum { LAYOUT_NAME_SIZE = 64, LAYOUT_RANK = 8, MOST_HOST_ARRAYS = 4 };

// How safetensors describes a buffer. With a rank of 0 it is one row.
typedef struct {
    char name[LAYOUT_NAME_SIZE], dtype[16];
    int64_t dims[LAYOUT_RANK];
    size_t rank, width;
    char description[160]; // for people
} EntryLayout;

typedef struct {
    EntryLayout entry;
    // Its addresses are those of the call that was sent, and its flags say only how it is used.
    ScanBuffer scan;
    uint64_t list_offset; // from the address of the buffer that holds the list
    bool is_opaque;       // it is saved, but has no digest
    bool is_overwritten;  // the call changes it, also if it is no result
    bool is_index;
    bool is_partial;    // the call may leave some of its elements alone
    bool is_open_ended; // its size is only an upper bound
} BufferLayout;

typedef struct {
    EntryLayout entry;
    size_t word, count; // which argument points to it, and how many ints it has
} HostArrayLayout;

typedef struct {
    char function[LAYOUT_NAME_SIZE];
    char problem[256]; // why the call cannot be scanned, or empty
    bool is_requested; // by --save
    size_t buffer_count, host_array_count;
    BufferLayout buffers[SCAN_MOST_BUFFERS];
    HostArrayLayout host_arrays[MOST_HOST_ARRAYS];
} CallLayout;
