// What to ask for from someone who has sent an error without its log, or a log without its error.
#pragma once

#include "analysis/summary/summary.h"

// Puts a few sentences into the empty text, unless nothing is missing.
void log_request_format(Text *text, const Summary *summary);
