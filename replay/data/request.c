#include "replay/data/request.h"

#include "replay/data/formats.h"

const DataInput *request_named(const DataRequest *request, const char *names) {
    for (size_t i = 0; i < request->input_count; i++) {
        if (slice_is_any(slice_of(request->inputs[i].name), names)) {
            return &request->inputs[i];
        }
    }
    return NULL;
}

const DataInput *request_tensor(const DataRequest *request, const GraphTensor *tensor) {
    for (size_t i = 0; tensor != NULL && i < request->input_count; i++) {
        if (request->inputs[i].tensor == tensor) {
            return &request->inputs[i];
        }
    }
    return NULL;
}

static unsigned format_bits(NumberFormat format) {
    return format.exponent_bits > 0 ? 1 + format.exponent_bits + format.fraction_bits : 0;
}

bool input_has_numbers(const DataInput *input, unsigned bits) {
    return input != NULL && format_bits(number_format(input->type)) >= bits;
}

double input_limit(const DataInput *input) {
    return format_limit(number_format(input->type));
}

static unsigned integer_width(const DataInput *input) {
    int lane = input->type != NULL ? input->type->lane : API_DATA_INT32;
    return lane == API_DATA_INT64                              ? 8
           : lane == API_DATA_INT32 || lane == API_DATA_UINT32 ? 4
                                                               : lane == API_DATA_INT8;
}

// Sorts the axes by their strides, so that neighbouring threads write neighbouring elements. An
// axis that is broadcast or has one element is left out.
static void lay_out(Pattern *pattern, const Tensor *shape) {
    size_t order[PATTERN_RANK];
    unsigned rank = 0;
    for (size_t axis = 0; axis < shape->dims.count; axis++) {
        if (shape->dims.items[axis] > 1 && shape->strides.items[axis] > 0) {
            unsigned at = rank++;
            for (; at > 0 && shape->strides.items[order[at - 1]] > shape->strides.items[axis];
                 at--) {
                order[at] = order[at - 1];
            }
            order[at] = axis;
        }
    }
    unsigned row_axes = 0;
    unsigned column_axes = 0;
    for (unsigned i = 0; i < rank; i++) {
        pattern->dims[i] = (uint64_t)shape->dims.items[order[i]];
        pattern->strides[i] = (uint64_t)shape->strides.items[order[i]];
        row_axes |= (pattern->row_axes >> order[i] & 1) << i;
        column_axes |= (pattern->column_axes >> order[i] & 1) << i;
    }
    pattern->rank = rank;
    pattern->row_axes = row_axes;
    pattern->column_axes = column_axes;
}

// Two threads would write different values to an element that has two coordinates.
static bool overlaps_itself(const Pattern *pattern) {
    uint64_t last = 0;
    for (unsigned i = 0; i < pattern->rank; i++) {
        uint64_t reach = 0;
        if (pattern->strides[i] <= last ||
            __builtin_mul_overflow(pattern->dims[i] - 1, pattern->strides[i], &reach) ||
            __builtin_add_overflow(last, reach, &last)) {
            return true;
        }
    }
    return false;
}

void request_give(DataRequest *request, DataSet set, const DataInput *input, Pattern pattern) {
    if (input == NULL) {
        return;
    }
    bool has_numbers = pattern.kind == PATTERN_NUMBERS;
    pattern.format = number_format(input->type);
    pattern.width = has_numbers ? format_bits(pattern.format) / 8 : integer_width(input);
    if (pattern.width == 0) {
        return;
    }
    lay_out(&pattern, input->shape.dims.count <= PATTERN_RANK ? &input->shape : &(Tensor){0});
    if (overlaps_itself(&pattern)) {
        pattern.rank = 0;
    }
    Replacement *replacement = ARENA_NEW(request->arena, Replacement, 1);
    *replacement = (Replacement){set, input->buffer, pattern, request->chosen};
    request->chosen = replacement;
}

void request_give_numbers(DataRequest *request, DataSet set, const DataInput *input,
                          Numbers numbers) {
    request_give(request, set, input, (Pattern){.usual = numbers});
}

void request_give_outliers(DataRequest *request, const DataInput *input, double factor) {
    request_give(request, DATA_OUTLIERS, input,
                 (Pattern){.usual.spread = 1,
                           .special.spread = factor,
                           .where = SPECIAL_AT_RANDOM,
                           .period = 997});
}
