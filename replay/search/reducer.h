// Finds the smallest log that fails here as a given one does. Every candidate is written out as a
// log, read back and replayed, so what is kept has been seen to fail.
#pragma once

#include "replay/search/reduction.h"

// The log's failure if it was reproduced, else the first call that failed here, else NULL.
const Result *reduction_choose_failure(const Results *whole);

// Finds the fewest calls, and then, if asked, the smallest shapes.
void reduction_run(Reduction *reduction, bool with_shapes);
// False if the failing call is known only from a message. Such a call cannot be reduced as it is.
bool reduction_has_records(const Reduction *reduction);
// Replays everything again, and gives cuDNN's own log of that in a temporary file; or NULL.
FILE *reduction_log_replay(Reduction *reduction);
void reduction_free(Reduction *reduction);
