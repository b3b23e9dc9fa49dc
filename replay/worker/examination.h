// The actions behind --check, --bench and --sweep. Each returns false if it has set the attempt.
#pragma once

#include "replay/worker/submission.h"

bool examination_poison_gaps(Submission *submission);
bool examination_store_forward(Submission *submission, const RefProgram *program);
bool examination_snapshot(Submission *submission);
bool examination_check(Submission *submission, Launch launch, const Action *action);
bool examination_time(Submission *submission, Launch launch);
