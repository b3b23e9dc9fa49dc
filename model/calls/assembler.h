// Joins the records of one file into calls, and hands them on in the order of their headers.
#pragma once

#include "model/calls/call.h"

typedef struct {
    void *context;
    // Returns the LogThread for these ids, which has to outlive the calls. If it returns NULL, the
    // thread's records are left out.
    const LogThread *(*thread_of)(void *context, const Trailer *ids);
    // The call is valid until this returns. Returning false asks to stop.
    bool (*on_call)(void *context, const Call *call);
    // If this is set, successful calls that only assemble descriptors may be delivered out of
    // order. They are most of a log, and then need not wait behind another thread's open call.
    bool assembly_in_any_order;
    bool keeps_raw;
} CallListener;

typedef struct Assembler Assembler;

Assembler *assembler_new(FunctionNames *names, CallListener listener);
// False once the listener has asked to stop.
bool assembler_add(Assembler *assembler, const Record *record);
// Call this where records of the thread are missing, or with NULL if their thread is unknown. A
// status that comes later is then not given to an earlier call.
void assembler_add_loss(Assembler *assembler, const Trailer *thread);
// Hands on the calls that were still open, and frees the assembler.
void assembler_finish(Assembler *assembler);
