// Restores the nesting of a record whose indentation was lost, from the fields that each type of
// descriptor is known to have.
#pragma once

#include "base/text.h"

// The body as cuDNN would have indented it. The result is in `restored`.
Slice indentation_restore(Slice body, Text *restored);
