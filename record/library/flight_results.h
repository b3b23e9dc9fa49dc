// Collects the calls that the GPU has finished, and after a CUDA fault logs how far it had got with
// each of the others.
#pragma once

#include "record/library/contexts.h"

// Logs the fault, if the driver's `error` is one.
void flights_note_error(Context *context, int error);
void flights_wait_and_collect(Context *context, void *stream);
// Logs a fault of this thread's context, if it has one.
void flights_look_for_fault(void);
// Logs what the GPU has finished, and any fault of a context that seems stuck. This is for the
// watching thread.
void flights_poll(void);
// Waits a little for the calls in flight, and logs all that there is.
void flights_finish(void);
