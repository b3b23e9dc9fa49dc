// One call as one line.
#pragma once

#include <stdio.h>

#include "model/calls/call.h"

void dump_text(FILE *out, const Call *call, bool with_file, Arena *scratch);
void dump_json(FILE *out, const Call *call, Arena *scratch);
