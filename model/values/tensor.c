#include "model/values/tensor.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/memory.h"

// The dimension that is `place`-th from the outside in memory.
static size_t dimension_at(size_t place, size_t rank, bool channels_last) {
    if (!channels_last || place == 0) {
        return place;
    }
    return place + 1 == rank ? 1 : place + 1;
}

static bool packed_strides(Integers dims, bool channels_last, int64_t *strides) {
    int64_t stride = 1;
    for (size_t place = dims.count; place-- > 0;) {
        size_t dimension = dimension_at(place, dims.count, channels_last);
        strides[dimension] = stride;
        if (__builtin_mul_overflow(stride, dims.items[dimension], &stride)) {
            return false;
        }
    }
    return true;
}

// Attention's sequences print each dimension under its own name.
static bool read_dims(const Argument *descriptor, Arena *arena, Integers *dims) {
    static const char *const names[] = {"batch|dimA.batch", "beam|dimA.beam", "time|dimA.time",
                                        "vect|dimA.vect"};
    if (argument_child(descriptor, "axes") == NULL) {
        return argument_integers(argument_child(descriptor, "dimA"), dims);
    }
    int64_t *items = ARENA_NEW(arena, int64_t, COUNT_OF(names));
    *dims = (Integers){items, COUNT_OF(names)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!argument_integer(argument_child(descriptor, names[i]), &items[i])) {
            return false;
        }
    }
    return true;
}

bool tensor_of_descriptor(const Argument *descriptor, Arena *arena, Tensor *tensor) {
    int64_t type = 0;
    if (!argument_integer(argument_child(descriptor, "dataType|type"), &type) ||
        !read_dims(descriptor, arena, &tensor->dims) || tensor->dims.count > TENSOR_RANK_LIMIT) {
        return false;
    }
    tensor->type = api_data_type(type);
    const Argument *strides = argument_child(descriptor, "strideA");
    if (strides != NULL) {
        return argument_integers(strides, &tensor->strides) &&
               tensor->strides.count == tensor->dims.count;
    }
    int64_t format = API_TENSOR_NCHW;
    argument_integer(argument_child(descriptor, "format"), &format);
    int64_t *derived = ARENA_NEW(arena, int64_t, tensor->dims.count);
    tensor->strides = (Integers){derived, tensor->dims.count};
    return packed_strides(tensor->dims, format == API_TENSOR_NHWC, derived);
}

const char *const tensor_single_dims[TENSOR_SINGLE_RANK] = {"n|k", "c", "h", "w"};
const char *const tensor_single_strides[TENSOR_SINGLE_RANK] = {"nStride", "cStride", "hStride",
                                                               "wStride"};

static bool read_singly(const Argument *block, const char *const *names, Arena *arena,
                        Integers *integers) {
    int64_t *items = ARENA_NEW(arena, int64_t, TENSOR_SINGLE_RANK);
    for (size_t d = 0; d < TENSOR_SINGLE_RANK; d++) {
        if (!argument_integer(argument_child(block, names[d]), &items[d])) {
            return false;
        }
    }
    *integers = (Integers){items, TENSOR_SINGLE_RANK};
    return true;
}

bool tensor_as_set(const Argument *block, Arena *arena, Tensor *tensor) {
    *tensor = (Tensor){.type = api_data_type(integer_at(block, "dataType", -1))};
    if (!argument_integers(argument_child(block, "dimA|filterDimA"), &tensor->dims) &&
        !read_singly(block, tensor_single_dims, arena, &tensor->dims)) {
        return false;
    }
    if (!argument_integers(argument_child(block, "strideA"), &tensor->strides) &&
        !read_singly(block, tensor_single_strides, arena, &tensor->strides)) {
        tensor->strides =
            (Integers){ARENA_NEW(arena, int64_t, tensor->dims.count), tensor->dims.count};
    }
    return tensor->dims.count == tensor->strides.count && tensor->dims.count <= TENSOR_RANK_LIMIT;
}

bool tensor_span(const Tensor *tensor, uint64_t *bytes) {
    if (tensor->type == NULL) {
        return false;
    }
    int64_t elements = 1;
    bool empty = tensor->dims.count == 0;
    for (size_t i = 0; i < tensor->dims.count; i++) {
        int64_t size = tensor->dims.items[i];
        int64_t stride = tensor->strides.items[i];
        int64_t reach = 0;
        empty |= size == 0;
        if (size < 0 ||
            (size > 1 && (stride < 0 || __builtin_mul_overflow(size - 1, stride, &reach) ||
                          __builtin_add_overflow(elements, reach, &elements)))) {
            return false;
        }
    }
    int64_t bits = 0;
    if (__builtin_mul_overflow(elements, (int64_t)tensor->type->bits, &bits)) {
        return false;
    }
    *bytes = empty ? 0 : ((uint64_t)bits + 7) / 8;
    return true;
}

bool tensor_elements(const Tensor *tensor, uint64_t *count) {
    *count = 1;
    for (size_t i = 0; i < tensor->dims.count; i++) {
        if (__builtin_mul_overflow(*count, tensor->dims.items[i], count)) {
            return false;
        }
    }
    return true;
}

uint64_t tensor_hash(uint64_t seed, const Tensor *tensor) {
    seed = hash_number(seed, tensor->type != NULL ? (uint64_t)tensor->type->id : UINT64_MAX);
    for (size_t i = 0; i < tensor->dims.count; i++) {
        seed = hash_number(seed, (uint64_t)tensor->dims.items[i]);
        seed =
            hash_number(seed, tensor->dims.items[i] > 1 ? (uint64_t)tensor->strides.items[i] : 0);
    }
    return seed;
}

bool tensor_is_packed(const Tensor *tensor, bool channels_last) {
    int64_t strides[TENSOR_RANK_LIMIT];
    if (!packed_strides(tensor->dims, channels_last, strides)) {
        return false;
    }
    for (size_t i = 0; i < tensor->dims.count; i++) {
        if (tensor->dims.items[i] > 1 && tensor->strides.items[i] != strides[i]) {
            return false;
        }
    }
    return true;
}

const char *tensor_layout(const Tensor *tensor) {
    size_t rank = tensor->dims.count;
    bool first = tensor_is_packed(tensor, false);
    bool last = rank >= 3 && tensor_is_packed(tensor, true);
    if (first && last) {
        return NULL;
    }
    if (first) {
        return rank == 4 ? "NCHW" : rank == 5 ? "NCDHW" : "packed";
    }
    if (last) {
        return rank == 4 ? "NHWC" : rank == 5 ? "NDHWC" : rank == 3 ? "NWC" : "channels last";
    }
    return "strided";
}

Integers integers_copy(Integers integers, Arena *arena) {
    int64_t *items = ARENA_NEW(arena, int64_t, integers.count);
    for (size_t i = 0; i < integers.count; i++) {
        items[i] = integers.items[i];
    }
    return (Integers){items, integers.count};
}

void integers_format(Text *text, Integers integers, const char *separator) {
    for (size_t i = 0; i < integers.count; i++) {
        text_printf(text, "%s%" PRId64, i > 0 ? separator : "", integers.items[i]);
    }
}

bool integers_all_are(Integers integers, int64_t value) {
    for (size_t i = 0; i < integers.count; i++) {
        if (integers.items[i] != value) {
            return false;
        }
    }
    return true;
}

bool integers_same(Integers a, Integers b) {
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

Tensor tensor_copy(const Tensor *tensor, Arena *arena) {
    return (Tensor){tensor->type, integers_copy(tensor->dims, arena),
                    integers_copy(tensor->strides, arena)};
}
