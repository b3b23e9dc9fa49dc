// How cuDNN was told to compute a problem: the algorithm or engine, and the workspace.
#pragma once

#include "model/computation/call_values.h"

typedef struct {
    const char *algorithm; // of a legacy call, as logged; or NULL
    const char *math_type; // likewise
    bool has_workspace, has_engine;
    uint64_t workspace;
    int64_t engine;
    const char *knobs;  // "TILE_SIZE=2 STAGES=3", without those left at -1
    uint64_t knobs_key; // equal for equal knobs
    TensorCores tensor_cores;
    bool nondeterministic; // it is known to be
    bool
        reduces_precision; // its engine keeps partial sums in a narrower type than the compute type
    // Its algorithm, function or graph adds with atomics, even if the engine has no such note.
    bool sums_atomically;
    uint64_t key;
} Choice;

Choice choice_of_values(const CallValues *values, Arena *arena);
// Whether an argument of a legacy call is one of those that the choice holds.
bool choice_holds_argument(const Argument *argument);
// Writes an engine's knobs into an empty text as a Choice has them, and gives their key.
uint64_t knobs_format(Text *text, const Knob *knobs, size_t count);
Choice choice_copy(const Choice *choice, Arena *arena);
// "engine 47, workspace 1.2 MiB, Tensor Cores"
void choice_format(Text *text, const Choice *choice, bool with_knobs);
