// The computing calls that the GPU has not finished. Each is put between two writes to host memory
// on its stream, so that after a CUDA fault the host can still tell which call was running.
#pragma once

#include "record/library/layouts.h"

typedef struct Flight Flight;

typedef struct {
    CallNumber call;
    void *stream;
    Addresses addresses;
    Layout *layout;          // NULL if the call is not to be scanned
    const Text *host_arrays; // from scan_copy_host_arrays
} FlightRequest;

// Gives NULL if the call cannot be followed, as while its stream is being captured.
Flight *flight_begin(const FlightRequest *request);
// `flight` may be NULL.
void flight_end(Flight *flight, bool succeeded);

// Logs a fault of this thread's context, if it has one.
void flights_look_for_fault(void);
// Logs what the GPU has finished, and any fault of a context that seems stuck. This is for the
// watching thread.
void flights_poll(void);
// Waits a little for the calls in flight, and logs all that there is.
void flights_finish(void);
