// What the library keeps for each CUDA context: the calls in flight, and the memory of their marks.
#pragma once

#include <stdatomic.h>

#include "base/memory.h"
#include "record/library/scanner.h"
#include "record/library/unmarked_calls.h"

typedef struct Context Context;

typedef struct Flight {
    Context *context;
    CallNumber call;
    size_t slot;
    void *stream;
    // The progress at which the GPU is done with the slot. It is 0 until the call has returned.
    _Atomic uint32_t goal;
    CallScan *scan;
    struct Flight *next;
    uint64_t marked_before;      // how many calls had been marked before it
    UnmarkedRun unmarked_before; // they are finished once it runs
} Flight;

struct Context {
    void *handle;
    bool is_primary;
    _Atomic bool is_gone; // it has faulted, was destroyed or could not be set up
    SharedMemory progress;
    Scanner *scanner;

    pthread_mutex_t lock;
    Flight *oldest, **end; // in the order of the calls
    VECTOR(size_t) free_slots;
    _Atomic CallNumber last_call; // 0 if that call was not followed
    _Atomic bool is_last_unmarked;
    uint64_t marked_calls;
    _Atomic size_t open_calls; // they have begun, and not yet returned
    UnmarkedCalls unmarked;
    Flight unmarked_flight; // stands for the open call if that has no marks

    // These two belong to whoever collects the flights.
    CallNumber last_unfinished;
    double next_check;
};

// Sets up this thread's context if it is new. Gives NULL if there is none, or if it is gone.
Context *context_for_call(void);
// Gives NULL if this thread's context has not been set up.
Context *context_of_thread(void);
// Gives NULL past the last. Contexts are only ever added.
Context *context_at(size_t index);
