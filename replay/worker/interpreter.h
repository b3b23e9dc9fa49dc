// Carries out the actions of replay/actions/call_actions.h on the GPU.
#pragma once

#include "replay/worker/submission.h"

// The recipe or its translation, whichever this cuDNN has a function for. If it has neither, this
// returns NULL and sets the attempt.
const Recipe *recipe_for_library(Executor *executor, const Recipe *recipe, Attempt *attempt);

// Makes the call, and sets the attempt if it fails. `trial` is NULL unless the call is a trial.
// Returns whether the call has left all its state in its slots.
bool interpret_call(Executor *executor, const ScheduledCall *call, Trial *trial, Attempt *attempt);
