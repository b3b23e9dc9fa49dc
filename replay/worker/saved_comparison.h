// Carries out ACTION_COMPARE_SAVED.
#pragma once

#include "replay/worker/submission.h"

// The call has to have succeeded, after a snapshot. Returns false if it has ended the attempt.
bool saved_comparison_make(Submission *submission, const Action *action, bool lacks_state);
