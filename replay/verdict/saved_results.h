// Decides whether a call that had the sender's values went wrong as the sender's did, and whose
// fault that is. It needs no GPU.
#pragma once

#include "kernels/reference/comparison.h"
#include "replay/plan/saved_call.h"
#include "replay/protocol/attempt.h"

typedef struct {
    const Recipe *recipe;      // which has saved data
    const Slice *results;      // by buffer: what the call left in each saved_result here
    const RefProgram *program; // NULL if the results were not compared with a reference
    bool is_partial;           // the program leaves a part of the computation out
    // For each output of the program: the results here, and the sender's where those are saved.
    const RefComparison *here, *sender;
    bool lacks_state; // the call did not get the sender's reserve space
} SavedResults;

// Sets the attempt's `sender` and `blame`. Returns false if it has also ended the attempt.
bool saved_results_judge(const SavedResults *results, Attempt *attempt);
