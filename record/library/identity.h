// Tells whether a call repeats an earlier one. For that it watches what the program does to its
// handles and descriptors. Two calls have the same key only if cuDNN would log the same for both,
// apart from the addresses of their buffers. Any thread may call these.
#pragma once

#include "record/library/variant_pack.h"

enum { MOST_ADDRESSES = 256 };

typedef struct {
    uint64_t key;
    bool can_repeat;                    // false if something that it depends on is not watched
    uint64_t addresses[MOST_ADDRESSES]; // each only once, and none of them null
    size_t address_count;

    bool has_stream; // its handle is a real one, or it takes a stream itself
    void *stream;
    bool is_of_pack;      // it finalizes a variant pack
    bool has_whole_plan;  // it executes a plan that was finalized
    uint64_t setting_key; // what it does to the descriptors that it fills in
} Identity;

// What a function does to a handle or a descriptor, other than destroying it.
typedef enum {
    EFFECT_NONE,
    EFFECT_CREATES,
    EFFECT_SETS_STREAM,
    EFFECT_CHANGES_BACKEND,
    EFFECT_SETS,     // a legacy descriptor, which keeps pointers to the others that it is given
    EFFECT_FILLS_IN, // a legacy descriptor, with what it reads from others
} Effect;

// This is too slow to ask at every call.
Effect function_effect(FunctionIndex function);

// Comes before the call.
void identity_of_call(FunctionIndex function, const CallArguments *arguments, Identity *identity);
// Comes after the call, and notes its effect on handles and descriptors.
void identity_note_effect(FunctionIndex function, Effect effect, const CallArguments *arguments,
                          const Identity *identity, int status);

static inline bool function_executes_plan(FunctionIndex function) {
    return function == FUNCTION_cudnnBackendExecute ||
           function == FUNCTION_cudnnBackendPopulateCudaGraph ||
           function == FUNCTION_cudnnBackendUpdateCudaGraph;
}

// These two are for such a function. The first empties the copy if the pack is not known.
void identity_copy_pack(const CallArguments *arguments, PackContents *copy);
// From now on, the values that this record shows to be passed by value count in the plan's key.
void identity_learn_plan(const CallArguments *arguments, Slice record);
