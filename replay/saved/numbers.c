#include "replay/saved/numbers.h"

#include "kernels/reference/elements.h"
#include "kernels/reference/step.h"

static RefType readable_type(const DataType *type) {
    static const struct {
        int id;
        RefType type;
    } types[] = {
        {API_DATA_DOUBLE, REF_DOUBLE},
        {API_DATA_FLOAT, REF_FLOAT},
        {API_DATA_HALF, REF_HALF},
        {API_DATA_BFLOAT16, REF_BFLOAT16},
        {API_DATA_FP8_E4M3, REF_E4M3},
        {API_DATA_FP8_E5M2, REF_E5M2},
        {API_DATA_INT64, REF_INT64},
        {API_DATA_INT32, REF_INT32},
        {API_DATA_INT8, REF_INT8},
        {API_DATA_UINT8, REF_UINT8},
        {API_DATA_FAST_FLOAT_FOR_FP8, REF_FLOAT},
    };
    for (size_t i = 0; type != NULL && i < COUNT_OF(types); i++) {
        if (types[i].id == type->id) {
            return types[i].type;
        }
    }
    return REF_EXACT;
}

// More elements than places means that they overlap, and visiting each could take any time.
static bool has_plain_shape(const Tensor *shape, uint64_t places) {
    uint64_t elements = 0;
    return shape->type != NULL && shape->dims.count <= REF_RANK &&
           tensor_elements(shape, &elements) && elements > 0 && elements <= places;
}

NumberLayout number_layout(const Tensor *shape, const DataType *type, uint64_t bytes) {
    NumberLayout layout = {readable_type(type), .width = 1, .shape.rank = 1, .strides = {1}};
    if (layout.type != REF_EXACT) {
        layout.width = (unsigned)(ref_format(layout.type).bits + 7) / 8;
        layout.is_shaped = has_plain_shape(shape, bytes / layout.width);
    }
    for (size_t d = 0; d < REF_RANK; d++) {
        bool has_axis = layout.is_shaped && d < shape->dims.count;
        layout.shape.dims[d] = has_axis ? shape->dims.items[d] : 1;
        layout.strides[d] = has_axis ? shape->strides.items[d] : layout.strides[d];
    }
    if (layout.is_shaped) {
        layout.shape.rank = (int)shape->dims.count;
    } else {
        layout.shape.dims[0] = (int64_t)(bytes / layout.width);
    }
    return layout;
}

void shape_format_position(Text *text, const RefShape *shape, int64_t position) {
    RefBox whole = ref_whole(shape);
    int64_t index[REF_RANK];
    ref_index_in(&whole, position, index);
    text_add(text, "[");
    integers_format(text, (Integers){index, (size_t)shape->rank}, ",");
    text_add(text, "]");
}

bool layout_next(const NumberLayout *layout, uint64_t bytes, NumberCursor *cursor) {
    bool moved = cursor->count == 0 && layout->shape.dims[0] > 0;
    for (int d = layout->shape.rank - 1; d >= 0 && !moved && cursor->count > 0; d--) {
        moved = ++cursor->index[d] < layout->shape.dims[d];
        cursor->offset += (moved ? 1 : 1 - cursor->index[d]) * layout->strides[d];
        cursor->index[d] = moved ? cursor->index[d] : 0;
    }
    cursor->position = cursor->count++;
    return moved && layout->type != REF_EXACT &&
           ((uint64_t)cursor->offset + 1) * layout->width <= bytes;
}

double layout_number(const NumberLayout *layout, const char *buffer, const NumberCursor *cursor) {
    return ref_decode(buffer, cursor->offset, layout->type);
}

NumberCounts count_numbers(const NumberLayout *layout, Slice buffer) {
    NumberCounts counts = {.most = -INFINITY};
    for (NumberCursor at = {0}; layout_next(layout, buffer.size, &at);) {
        double number = layout_number(layout, buffer.data, &at);
        if (isfinite(number)) {
            counts.most = number > counts.most ? number : counts.most;
        } else {
            counts.nan += isnan(number) != 0;
            counts.positive_inf += number > 0;
            counts.negative_inf += number < 0;
        }
    }
    return counts;
}

NanComparison compare_nan(const NumberLayout *layout, Slice here, Slice sender) {
    const int bits = (int)layout->width * 8;
    NanComparison result = {.same_bits = sender.data != NULL && layout->type != REF_EXACT};
    uint64_t bytes = sender.data != NULL && sender.size < here.size ? sender.size : here.size;
    for (NumberCursor at = {0}; layout_next(layout, bytes, &at);) {
        uint64_t word = ref_load_bits(here.data, at.offset, bits);
        if (word == UINT64_MAX >> (64 - bits)) {
            continue;
        }
        bool nan_here = isnan(layout_number(layout, here.data, &at));
        result.first_here = nan_here && result.here == 0 ? at.position : result.first_here;
        result.here += nan_here;
        if (sender.data != NULL) {
            bool nan_there = isnan(layout_number(layout, sender.data, &at));
            result.sender += nan_there;
            result.shared += nan_here && nan_there;
            result.same_bits &= word == ref_load_bits(sender.data, at.offset, bits);
        }
    }
    return result;
}
