// The computing calls that the GPU has not finished. A call is put between two marks on its stream,
// which are writes to host memory, so that after a CUDA fault the host can still tell whether it
// was running. Of repeats that come in quick succession, only some are marked.
#pragma once

#include "record/library/layouts.h"

typedef struct Flight Flight;

typedef struct {
    CallNumber call;
    void *stream;
    bool is_repeat;
    Addresses addresses;
    Layout *layout;          // NULL if the call is not to be scanned
    const Text *host_arrays; // from scan_copy_host_arrays
} FlightRequest;

// Gives NULL if the call cannot be followed, as while its stream is being captured.
Flight *flight_begin(const FlightRequest *request);
// `flight` may be NULL.
void flight_end(Flight *flight, bool succeeded);
