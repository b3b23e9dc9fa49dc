// The fields of a call, one a line.
#pragma once

#include "model/calls/call.h"

// Adds printable lines: the arguments, and then the call's other records in the order of the log.
void indented_call_format(Text *text, const Call *call, Arena *scratch);
