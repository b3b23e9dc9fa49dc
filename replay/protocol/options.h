// How a replay is to be run.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/generator.h"
#include "replay/data/data_sets.h"
#include "replay/plan/saved_recipe.h"

typedef struct {
    const char *cudnn; // a library, its folder or a Python environment; NULL to search
    int device;
    bool strict;
    double time_limit; // seconds for one call
    bool list_kernels;
    bool verify;
    int relog; // a file that gets cuDNN's own log of the replay, or -1

    Values values;
    DataSet data;    // --fill; a call that the set does not suit gets `values`
    uint64_t repeat; // how often each computing call is made
    bool check, bench, sweep;
    bool stress; // it implies `check`
    bool limits_memory;
    uint64_t free_memory, limit_from; // bytes; the offset of the first step under the limit
} ReplayOptions;

// Whether the values matter, so that a backward call needs the results of a real forward call.
static inline bool options_need_real_data(const ReplayOptions *options) {
    return options->check || options->sweep || options->data != DATA_MILD;
}

// Data that the user asks for takes the place of the sender's.
static inline SavedUse options_saved_use(const ReplayOptions *options) {
    const Values *values = &options->values;
    bool is_usual =
        values->distribution == VALUES_DEFAULT && values->scale == 1 && values->seed == 0;
    return options->data != DATA_MILD ? SAVED_USE_NOTHING
           : is_usual                 ? SAVED_USE_ALL
                                      : SAVED_USE_INDEX;
}
