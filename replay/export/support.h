// The functions that exported programs share, which are in support.inc.
#pragma once

#include "base/text.h"

// Adds the pieces that `code` needs.
void support_add(Text *text, Slice code);
