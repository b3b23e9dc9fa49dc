// Calls a legacy function with the values of an Invocation. This needs a library, but no GPU.
#pragma once

#include "replay/cudnn/library.h"
#include "replay/plan/recipe.h"

// What the logged pointers stand for here.
typedef struct {
    void *handle;
    void *setter_handle;   // for descriptors whose setters take one
    void *stream;          // for a stream argument
    void *const *pointers; // by buffer index
    const uint64_t *sizes; // by buffer index, for the sizes that may be adapted
    const Recipe *recipe;  // whose buffers those are; NULL if there are none
    void *random_states;   // for dropout descriptors
    uint64_t random_state_bytes;
} Bindings;

typedef struct Prepared Prepared;

// Builds the descriptors. NULL, with `attempt` saying why, if the library lacks a function or
// refuses one of them.
Prepared *prepared_new(Library *library, const Invocation *invocation, const Bindings *bindings,
                       Attempt *attempt);
// Returns the status.
int prepared_call(Prepared *prepared, const Bindings *bindings);
// The size that the last call wrote into a result argument.
uint64_t prepared_result(const Prepared *prepared, int argument);
void prepared_free(Prepared *prepared);
