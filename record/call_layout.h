// Works out, for the recorder's library, where the numbers of a call lie.
#pragma once

#include <regex.h>

#include "base/slice.h"
#include "record/library/layout.h"

// `log` holds one computing call. `requested` is the pattern of --save, or NULL.
void call_layout_read(Slice log, const regex_t *requested, CallLayout *layout);
