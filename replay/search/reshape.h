// Writes a call's records again with other sizes.
#pragma once

#include "replay/search/shapes.h"

// `call` has to have its `raw` text, and `shapes` to be read from it. Only what a replay reads is
// changed, so the text is for replaying and not for people.
bool reshape_call(const Call *call, const Shapes *shapes, Text *text);

// The shape in a descriptor, or in the arguments of a function that sets one.
bool reshape_read_descriptor(const Field *descriptor, Arena *arena, Tensor *tensor);
