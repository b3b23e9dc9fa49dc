// Gives a number to each logged handle and stream. cudnnCreate does not log the handle that it
// makes, and cudnnDestroy does not log the one that it is given, so both have to be guessed. A
// wrong guess costs little, because an empty slot gets a new handle when a call needs one.
#pragma once

#include "replay/actions/slots.h"
#include "replay/plan/plan.h"

// Streams 0, 1 and 2 are CUDA's default, legacy and per-thread stream. The log does not show when
// a stream is destroyed, so logged streams share numbers once there are more than MOST_STREAMS.
enum { BUILT_IN_STREAMS = 3, MOST_STREAMS = 1024 };

typedef struct {
    int slot;
    bool is_used;
    uint64_t logged; // its address in the log, once a call has used it
    const LogThread *last_thread;
} LiveHandle;

// Zeroed, it is empty. It holds the handles of one process at a time.
typedef struct {
    VECTOR(LiveHandle) live; // the oldest comes first
    Slots slots;
    Map streams;
    Arena arena;
} HandleTable;

// Each of these returns a slot.
int handle_table_create(HandleTable *table, const LogThread *thread);
int handle_table_use(HandleTable *table, const Step *step);
// Takes out the thread's newest handle, or else the newest of all. If there is no handle, the slot
// is an empty one.
int handle_table_remove(HandleTable *table, const LogThread *thread);

int handle_table_stream(HandleTable *table, const Step *step, uint64_t logged);
void handle_table_free(HandleTable *table);
