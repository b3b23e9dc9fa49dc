// What to ask for from someone who has sent an error and no log of cuDNN's.
#pragma once

#include "analysis/summary/summary.h"

// Adds a few sentences to the text. It adds nothing if there is no failure or cuDNN's log is there.
void log_request_format(Text *text, const Summary *summary);
