// Joins the records of one file into calls, and hands them on in the order of their headers.
#pragma once

#include "model/calls/call.h"

typedef struct {
    void *context;
    // The lasting thread object for these ids; NULL to have the thread's records left out.
    const LogThread *(*thread_of)(void *context, const Trailer *ids);
    // The call is valid until this returns. Returning false asks to stop.
    bool (*on_call)(void *context, const Call *call);
    // Successful calls that only assemble descriptors may come early. They are most of a log, and
    // then need not wait behind another thread's open call.
    bool assembly_in_any_order;
    bool keeps_raw;
} CallListener;

typedef struct Assembler Assembler;

Assembler *assembler_new(FunctionNames *names, CallListener listener);
// False once the listener has asked to stop.
bool assembler_add(Assembler *assembler, const Record *record);
// Records of this thread, or with NULL of any, are missing: what comes next is not about its calls.
void assembler_add_loss(Assembler *assembler, const Trailer *thread);
// Hands on the calls that were still open, and frees the assembler.
void assembler_finish(Assembler *assembler);
