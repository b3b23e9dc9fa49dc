// Launches the scans of a call's buffers. There is one Scanner for each CUDA context.
#pragma once

#include <pthread.h>

#include "record/library/cuda_driver.h"
#include "record/library/layouts.h"

// This many calls can be in flight in one context. The driver's own queue is shorter.
enum { SLOTS = 2048 };
// Index data reaches the host in pieces of this size.
enum { INDEX_PIECES = 4096, INDEX_PIECE_BYTES = 4096 };

typedef struct {
    void *stream;
    uint64_t address;
    bool is_taken;
} Stage;

typedef struct {
    void *kernel;
    uint64_t sums, state;
    SharedMemory control, results, index_ring, room;
    uint64_t room_bytes;
    _Atomic bool is_broken;

    pthread_mutex_t lock;
    Stage stages[4]; // device memory for the inputs that a call overwrites, one for each stream
    bool is_piece_taken[INDEX_PIECES];
    size_t next_piece;
    double next_latest;
} Scanner;

// The scans of one call. Set the first members, and zero the rest.
typedef struct {
    Scanner *scanner;
    CallNumber call;
    Layout *layout;
    size_t slot;
    void *stream;
    uint64_t progress; // the device's address of the slot's progress

    ScanLaunch after;
    bool has_digests;
    Stage *stage;
    size_t first_piece, piece_count; // for its index data
    uint64_t index_at[SCAN_MOST_BUFFERS];
    Text host_arrays;
} CallScan;

// Needs a current context and a relaxed capture mode. Gives NULL, and tells the user, if it fails.
Scanner *scanner_new(void);

// Copies the arrays that a call has on the host, one after the other.
void scan_copy_host_arrays(const CallLayout *layout, const uint64_t *words, Text *arrays);
// Launches what has to come before the call.
void scan_before_call(CallScan *scan, Addresses addresses);
// These two return whether the slot's progress is going to reach CALL_SCANNED.
bool scan_after_call(CallScan *scan, bool succeeded);
bool scan_save_inputs(CallScan *scan, Addresses addresses);

// Gives back the call's part of the ring for index data.
void scan_release_index(CallScan *scan);
