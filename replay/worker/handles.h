// The handles and streams that stand for the logged ones, by the numbers that
// replay/actions/handle_table.h gives them. Each is made when it is first needed.
#pragma once

#include "replay/actions/handle_table.h"
#include "replay/cudnn/library.h"

typedef struct {
    void *handle; // NULL in an empty slot
    void *stream; // that it is set to
} LocalHandle;

// Zeroed but for `library`, it is empty.
typedef struct {
    Library *library;
    VECTOR(LocalHandle) slots;
    void *streams[BUILT_IN_STREAMS + MOST_STREAMS];
} Handles;

// The result is valid until a higher slot is asked for.
LocalHandle *handles_slot(Handles *handles, int slot);
// Makes a handle if the slot is empty, and sets it to the stream. Returns NULL on failure.
LocalHandle *handles_use(Handles *handles, int slot, int stream, Attempt *attempt);
void handles_release(Handles *handles, int slot);
bool handles_stream(Handles *handles, int number, void **stream, Attempt *attempt);
