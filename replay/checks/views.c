#include "replay/checks/views.h"

static NumberType number_type(const DataType *type) {
    switch (type->id) {
    case API_DATA_DOUBLE:
        return NUMBER_DOUBLE;
    case API_DATA_FLOAT:
        return NUMBER_FLOAT;
    case API_DATA_HALF:
        return NUMBER_HALF;
    case API_DATA_BFLOAT16:
        return NUMBER_BFLOAT16;
    case API_DATA_FP8_E4M3:
        return NUMBER_E4M3;
    case API_DATA_FP8_E5M2:
        return NUMBER_E5M2;
    default:
        return NUMBER_OTHER;
    }
}

bool view_of_buffer(const PlacedBuffers *buffers, size_t index, View *view) {
    const Tensor *shape = &buffers->recipe->buffers[index].shape;
    const Placement *placement = &buffers->placements.items[index];
    if (shape->type == NULL || shape->type->bits % 8 != 0 || shape->dims.count > VIEW_RANK ||
        placement->is_null || placement->bytes == 0) {
        return false;
    }
    *view = (View){.type = number_type(shape->type),
                   .width = shape->type->bits / 8,
                   .rank = (int)shape->dims.count};
    view->start = buffers->block + placement->offset;
    for (size_t d = 0; d < shape->dims.count; d++) {
        view->dims[d] = shape->dims.items[d];
        view->strides[d] = shape->strides.items[d];
    }
    return true;
}

int64_t view_position(const View *view, uint64_t offset) {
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
    int64_t position = 0;
    for (int d = 0; d < view->rank; d++) {
        position = position * view->dims[d] + (int64_t)index[d];
    }
    return position;
}
