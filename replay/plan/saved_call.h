// The values that the sender's call had, as far as `record --tensors` saved them.
#pragma once

#include "replay/plan/recipe.h"
#include "replay/saved/numbers.h"
#include "replay/saved/saved_files.h"

typedef struct {
    // Its bytes before and after the sender's call. Their `data` is NULL if the replay has none.
    Slice before, after;
    NumberLayout layout;
    bool is_index;      // it holds lengths, offsets, page tables or a seed
    bool has_nan_count; // a digest says how many NaN the sender's call wrote into it
    uint64_t nan_count;
} SavedBuffer;

typedef struct SavedCall {
    const SavedFile *file; // NULL if it is missing
    // One for each buffer that the call has. The checks may add further buffers to the recipe.
    SavedBuffer *buffers;
    size_t count;
    bool has_data;    // every input is the sender's, so the results are compared with the sender's
    bool reads_state; // such as a reserve space, whose layout only the logged cuDNN and GPU know
    bool wrote_nan;   // the sender's call did, by its digests

    // These are sentences for the report, or NULL.
    const char *used;
    const char *missing;    // why the replay lacks values that the log names
    const char *bad_index;  // what is out of range in the index data
    const char *bad_number; // which input holds a NaN or an Inf that arithmetic has to spread
} SavedCall;

// NULL if the recipe has no saved values for the buffer.
static inline const SavedBuffer *saved_input(const Recipe *recipe, size_t buffer) {
    const SavedCall *saved = recipe->saved;
    return saved != NULL && buffer < saved->count && saved->buffers[buffer].before.data != NULL
               ? &saved->buffers[buffer]
               : NULL;
}

// NULL unless the buffer is a result of floating-point numbers. The recipe has to have saved data.
static inline const SavedBuffer *saved_result(const Recipe *recipe, size_t buffer) {
    const Buffer *own = &recipe->buffers[buffer];
    return buffer < recipe->saved->count && !own->is_null &&
                   (own->role == ROLE_OUTPUT || own->role == ROLE_UPDATE) &&
                   layout_has_floats(&recipe->saved->buffers[buffer].layout)
               ? &recipe->saved->buffers[buffer]
               : NULL;
}

static inline bool recipe_has_saved_data(const Recipe *recipe) {
    return recipe->saved != NULL && recipe->saved->has_data;
}
