// Rules about the processes of one job.
#pragma once

#include "analysis/findings/inquiry.h"

Check check_rank_stopped;
