// The handles and streams that stand for the logged ones. Those whose creation is not in the log
// or the selection are made when they are first used.
#pragma once

#include "replay/cudnn/library.h"
#include "replay/plan/plan.h"

typedef struct {
    void *handle;
    void *stream;
    uint64_t key; // of the logged handle; 0 until a call has used it
    const LogThread *last_thread;
} LocalHandle;

// Zeroed but for `library`, it is empty.
typedef struct {
    Library *library;
    VECTOR(LocalHandle) handles;
    Map streams;
} Handles;

// The logged cudnnCreate and cudnnDestroy; they return the status.
int handles_create(Handles *handles, const Step *step);
int handles_destroy(Handles *handles, const Step *step);

// Destroys every handle, as the end of a process does.
void handles_release(Handles *handles);

// The step's handle, set to the step's stream. Valid until the next call here; NULL on failure.
LocalHandle *handles_use(Handles *handles, const Step *step, Attempt *attempt);
bool handles_stream(Handles *handles, const Step *step, uint64_t logged, void **stream,
                    Attempt *attempt);
