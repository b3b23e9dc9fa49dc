// A cuDNN 7, 8 or 9 that is opened at run time. One process can hold only one, and never unloads
// it.
#pragma once

#include "base/map.h"
#include "replay/protocol/attempt.h"
#include "replay/protocol/own_log.h"

typedef void (*AnyFunction)(void);

typedef struct {
    void *module;
    uint64_t version;
    Text path;
    OwnLog log;
    Map symbols;

    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*set_stream)(void *handle, void *stream);
    const char *(*error_string)(int status);
} Library;

// `given` is what locate_cudnn takes, or NULL for the cuDNN of the Python environment that this
// program is in, else the system's, else the active environment's. Connect `library->log` first.
bool library_open(Library *library, const char *given, Error *error);

// A copy of an open library for another thread. It gives no reasons for a status, because it does
// not read cuDNN's log. Free its `symbols` afterwards.
Library library_for_thread(const Library *library);

// NULL if this version lacks the function. `name` has to be a constant: its address is cached.
AnyFunction library_function(Library *library, const char *name);

// Makes `attempt` say that the logged function returned `status`, with cuDNN's reason. That is
// looked for in `written`, the end of its log, which is read now if it is empty.
void library_explain_status(Library *library, int status, Text *written, Attempt *attempt);

// True for success. Otherwise `attempt` says that `function` refused `what`.
bool library_check(Library *library, int status, const char *function, const char *what,
                   Attempt *attempt);
