// The buffers of a call as the kernels take them.
#pragma once

#include "kernels/view.h"
#include "replay/device/placed_buffers.h"

// False if the buffer has no shape that a View can hold.
bool view_of_buffer(const PlacedBuffers *buffers, size_t index, View *view);
// The position in the view's shape, with the last axis running fastest, of an offset in elements.
int64_t view_position(const View *view, uint64_t offset);
