// Which of a sweep's choices a framework takes for a convolution of the log.
#pragma once

#include "replay/sweep/errata_rules.h"

typedef struct {
    Sweep sweep;
    ErrataTag tag;
    const Measured *logged;  // NULL if the log names no engine, or if it could not be run here
    uint64_t avoided_notes;  // numerical notes for which the framework passes over an engine
    uint64_t doubtful_notes; // for which the log does not show whether it would
    bool is_autotuned;
    bool is_only_tried; // by the autotuner, which then kept another engine
    bool failed;        // in the log or in the replay, whatever the sweep has found
} SweptConvolution;

typedef VECTOR(SweptConvolution) SweptConvolutions;

// The sweeps whose graphs have a tag.
SweptConvolutions swept_convolutions(const Results *results);

// NULL if the operation is not among them.
SweptConvolution *swept_convolution_of(const SweptConvolutions *all, const Operation *operation);

bool rules_block(const ErrataRules *rules, const SweptConvolution *convolution,
                 const Measured *choice, uint64_t version);
// What the framework takes from the heuristics' list under these rules; NULL if nothing is left.
// An autotuner could take any choice that runs, so then a choice that has not passed comes first.
// `also_avoided` has those of the doubtful notes that are to count as avoided.
const Measured *framework_choice(const SweptConvolution *convolution, const ErrataRules *rules,
                                 uint64_t version, uint64_t also_avoided);
