// The buffers of a call as the kernels take them.
#pragma once

#include "replay/device/placed_buffers.h"

// False if the buffer has no shape that a View can hold. `block` is the call's, or a copy of it.
bool view_of_buffer(const PlacedBuffers *buffers, size_t index, char *block, View *view);
// "[1,0,3,2]" for an offset in elements.
void view_add_index(Text *text, const View *view, uint64_t offset);
