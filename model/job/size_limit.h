// cuDNN cuts a record at a size limit, also in healthy logs. That is damage only if the other
// records of the call do not make up for it.
#pragma once

#include "model/job/job_state.h"

// For a call for which `reached_size_limit` holds.
void size_limit_report(Job *job, const Call *call);
