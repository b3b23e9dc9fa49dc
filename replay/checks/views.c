#include "replay/checks/views.h"

#include <inttypes.h>

bool view_of_buffer(const PlacedBuffers *buffers, size_t index, char *block, View *view) {
    const Tensor *shape = &buffers->recipe->buffers[index].shape;
    const Placement *placement = &buffers->placements.items[index];
    if (shape->type == NULL || shape->type->bits % 8 != 0 || shape->dims.count > VIEW_RANK ||
        placement->is_null || placement->bytes == 0) {
        return false;
    }
    *view = (View){.type = number_type(shape->type),
                   .width = shape->type->bits / 8,
                   .rank = (int)shape->dims.count};
    view->start = block + placement->offset;
    for (size_t d = 0; d < shape->dims.count; d++) {
        view->dims[d] = shape->dims.items[d];
        view->strides[d] = shape->strides.items[d];
    }
    return true;
}

void view_add_index(Text *text, const View *view, uint64_t offset) {
    uint64_t index[VIEW_RANK] = {0};
    bool done[VIEW_RANK] = {false};
    for (int round = 0; round < view->rank; round++) {
        int widest = -1;
        for (int d = 0; d < view->rank; d++) {
            widest =
                !done[d] && (widest < 0 || view->strides[d] > view->strides[widest]) ? d : widest;
        }
        if (widest < 0) {
            break;
        }
        done[widest] = true;
        if (view->dims[widest] > 1 && view->strides[widest] > 0) {
            index[widest] = offset / (uint64_t)view->strides[widest];
            offset %= (uint64_t)view->strides[widest];
        }
    }
    for (int d = 0; d < view->rank; d++) {
        text_printf(text, "%c%" PRIu64, d == 0 ? '[' : ',', index[d]);
    }
    text_add(text, "]");
}
