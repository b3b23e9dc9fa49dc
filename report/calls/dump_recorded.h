// What `dump` adds to a call from the recorder's record. Both do nothing for a call without one.
#pragma once

#include "model/calls/call.h"

// " [workspace 1.2 MiB] [read x (from -3 to 4)]"
void dump_add_recorded_text(Text *line, const Call *call, Arena *scratch);
// The member "recorded" of an object that has other members already.
void dump_add_recorded_json(Text *line, const Call *call, Arena *scratch);
