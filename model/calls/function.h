// What a function name in a log stands for, whether or not the API tables know it.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "model/api/functions.h"

typedef struct {
    const char *logged_name;
    const char *name; // the public one: cudnnCTCLoss for cudnnCTCLossInternal
    CallClass class;
    const ApiFunction *row; // NULL if the tables do not know it
    RecordContent holds;
    bool is_alias;          // its records are those of functions with other names
    bool has_status_record; // in 9.x a second record gives its status
    bool creates_descriptor, destroys_descriptor;
    bool finalizes;      // it is cudnnBackendFinalize
    bool only_assembles; // it is a call of the graph API that neither finalizes nor computes
} Function;

// After this many different names, all further unknown functions share one entry.
enum { MOST_FUNCTIONS = 4096 };
#define FURTHER_FUNCTIONS "(further unknown functions)"

// A zeroed FunctionNames is empty.
typedef struct {
    Arena arena;
    Map by_name;
} FunctionNames;

// The same pointer for every record of a function, valid until function_names_free.
const Function *function_of_record(FunctionNames *names, Slice logged_name, Slice body);
void function_names_free(FunctionNames *names);

static inline bool function_is(const Function *function, const char *name) {
    return strcmp(function->name, name) == 0;
}

// Whether its row has any of the FUNCTION_ flags.
static inline bool function_has(const Function *function, unsigned flags) {
    return function->row != NULL && (function->row->flags & flags) != 0;
}

static inline bool function_is_reissued_as(const Function *function, Reissue reissue) {
    return function->row != NULL && function->row->reissue == reissue;
}

// Whether applications call it expecting that it may fail.
static inline bool function_may_probe(const Function *function) {
    return function->class == CALL_QUERY || function->class == CALL_SEARCH;
}
