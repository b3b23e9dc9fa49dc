// The actions behind --check, --bench and --sweep. Each returns false if it has set the attempt.
#pragma once

#include "replay/worker/submission.h"

bool examination_snapshot(Submission *submission);
bool examination_check(Submission *submission, Launch launch, bool may_vary);
bool examination_time(Submission *submission, Launch launch);
