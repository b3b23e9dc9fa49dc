// Joins the records of one file into calls, and hands them on in the order of their headers.
#pragma once

#include "model/call.h"

typedef struct {
    void *context;
    // The lasting thread object for these ids.
    const LogThread *(*thread_of)(void *context, uint64_t process, uint64_t thread);
    // The call is valid until this returns. Returning false asks to stop.
    bool (*on_call)(void *context, const Call *call);
} CallListener;

typedef struct Assembler Assembler;

Assembler *assembler_new(FunctionNames *names, CallListener listener);
// False once the listener has asked to stop.
bool assembler_add(Assembler *assembler, const Record *record);
// Hands on the calls that were still open, and frees the assembler.
void assembler_finish(Assembler *assembler);
