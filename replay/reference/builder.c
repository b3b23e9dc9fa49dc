#include "replay/reference/builder.h"

#include <stdarg.h>
#include <stdio.h>

#include "kernels/reference/pointwise.h"

RefId builder_fail(Builder *builder, const char *format, ...) {
    if (!builder->failed) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(builder->error.message, sizeof builder->error.message, format, arguments);
        va_end(arguments);
    }
    builder->failed = true;
    return 0;
}

void builder_note_unchecked(Builder *builder, const char *sentence) {
    for (size_t i = 0; i < builder->unchecked.count; i++) {
        if (strcmp(builder->unchecked.items[i], sentence) == 0) {
            return;
        }
    }
    VECTOR_PUSH(&builder->unchecked, sentence);
}

RefType builder_type(Builder *builder, int64_t data_type) {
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
        {API_DATA_FP4_E2M1, REF_E2M1},
        {API_DATA_FP8_E8M0, REF_E8M0},
        {API_DATA_INT64, REF_INT64},
        {API_DATA_INT32, REF_INT32},
        {API_DATA_UINT32, REF_UINT32},
        {API_DATA_INT8, REF_INT8},
        {API_DATA_INT8x4, REF_INT8},
        {API_DATA_INT8x32, REF_INT8},
        {API_DATA_UINT8, REF_UINT8},
        {API_DATA_UINT8x4, REF_UINT8},
        {API_DATA_INT4, REF_INT4},
        {API_DATA_UINT4, REF_UINT4},
        {API_DATA_BOOLEAN, REF_BIT},
        {API_DATA_BYTE_BOOLEAN, REF_UINT8},
        {API_DATA_FAST_FLOAT_FOR_FP8, REF_FLOAT},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].id == data_type) {
            return types[i].type;
        }
    }
    const DataType *known = api_data_type(data_type);
    builder_fail(builder, "the reference does not compute with %s numbers",
                 known != NULL ? known->name : "this type of");
    return REF_FLOAT;
}

RefShape shape_of_dims(const int64_t *dims, int rank) {
    RefShape shape = {.rank = rank};
    for (int d = 0; d < REF_RANK; d++) {
        shape.dims[d] = d < rank ? dims[d] : 1;
    }
    return shape;
}

static bool check_shape(Builder *builder, RefShape shape) {
    double elements = 1;
    for (int d = 0; d < REF_RANK; d++) {
        elements *= shape.dims[d] > 0 ? (double)shape.dims[d] : INFINITY;
    }
    if (elements > 0x1p48) {
        builder_fail(builder, "a tensor is empty, or has more than 2^48 elements");
    }
    return elements <= 0x1p48;
}

RefShape builder_shape(Builder *builder, Integers dims) {
    if (dims.count > REF_RANK) {
        builder_fail(builder, "a tensor has more than %d dimensions", REF_RANK);
        return SHAPE(1);
    }
    RefShape shape = shape_of_dims(dims.items, (int)dims.count);
    return check_shape(builder, shape) ? shape : SHAPE(1);
}

int64_t shape_elements(RefShape shape) {
    RefBox whole = ref_whole(&shape);
    return ref_volume(&whole);
}

bool shapes_equal(RefShape one, RefShape other) {
    return memcmp(one.dims, other.dims, sizeof one.dims) == 0;
}

RefShape shape_of(const Builder *builder, RefId value) {
    return value > 0 ? builder->steps.items[value].shape : shape_of_dims(NULL, 0);
}

RefId build_step(Builder *builder, RefValue value) {
    if (builder->steps.count == 0) {
        VECTOR_PUSH(&builder->steps, ((RefValue){.shape = shape_of_dims(NULL, 0)}));
    }
    if (builder->steps.count == MOST_REFERENCE_VALUES) {
        builder_fail(builder, "its reference would take more than %d steps", MOST_REFERENCE_VALUES);
    }
    value.shape = shape_of_dims(value.shape.dims, value.shape.rank);
    if (builder->failed || !check_shape(builder, value.shape)) {
        return 0;
    }
    VECTOR_PUSH(&builder->steps, value);
    return (RefId)builder->steps.count - 1;
}

RefTensor builder_tensor(Builder *builder, int buffer, const Tensor *tensor) {
    RefTensor result = {.buffer = buffer,
                        .type = builder_type(builder, tensor->type != NULL ? tensor->type->id : -1),
                        .shape = builder_shape(builder, tensor->dims)};
    if (buffer < 0 || (size_t)buffer >= builder->recipe->buffer_count ||
        builder->recipe->buffers[buffer].is_null || tensor->strides.count != tensor->dims.count) {
        builder_fail(builder, "a tensor that it needs has no buffer");
    }
    if (builder->failed || tensor->type == NULL) {
        return result;
    }
    int bits = ref_format(result.type).bits;
    result.capacity =
        (int64_t)fmin((double)builder->recipe->buffers[buffer].bytes * 8 / bits, 0x1p52);
    // A type such as int8x4 holds several channels in one element.
    if (tensor->type->bits > 8 && bits == 8 && result.shape.rank > 1) {
        result.lanes = (int)tensor->type->bits / bits;
        result.lane_axis = 1;
        result.shape.dims[1] *= result.lanes;
    }
    for (int d = 0; d < result.shape.rank; d++) {
        int64_t stride = result.shape.dims[d] > 1 ? tensor->strides.items[d] : 0;
        if (stride < 0 || stride > (int64_t)1 << 48) {
            builder_fail(builder, "a tensor has a negative or huge stride");
            break;
        }
        result.strides[d] = stride * ref_max(result.lanes, 1);
    }
    return result;
}

int builder_add_tensor(Builder *builder, RefTensor tensor) {
    double last = 0;
    for (int d = 0; d < tensor.shape.rank; d++) {
        int64_t lanes = tensor.lanes > 1 && d == tensor.lane_axis ? tensor.lanes : 1;
        int64_t steps = (tensor.shape.dims[d] - 1) / lanes;
        last += (double)steps * fabs((double)tensor.strides[d]) + (double)(lanes - 1);
    }
    // The elements of a ragged tensor are checked as they are read.
    if (last >= (tensor.ragged_unit == 0 ? (double)tensor.capacity : 0x1p52)) {
        builder_fail(builder, "a tensor does not fit its buffer");
    }
    VECTOR_PUSH(&builder->tensors, tensor);
    return (int)builder->tensors.count - 1;
}

RefId build_input(Builder *builder, RefTensor tensor) {
    RefId input =
        build_step(builder, (RefValue){.operation = REF_BUFFER,
                                       .shape = tensor.shape,
                                       .type = tensor.type,
                                       .integers = {builder_add_tensor(builder, tensor)}});
    if (tensor.lanes <= 1 && tensor.ragged_unit == 0) {
        return input;
    }
    return build_step(builder, (RefValue){.operation = REF_POINTWISE,
                                          .shape = tensor.shape,
                                          .type = tensor.type,
                                          .inputs = {input},
                                          .integers = {REF_IDENTITY, REF_EXACT}});
}

void build_output(Builder *builder, RefTensor tensor, RefId value) {
    RefShape shape = shape_of(builder, value);
    for (int d = 0; d < REF_RANK; d++) {
        if (value == 0 || (shape.dims[d] != 1 && shape.dims[d] != tensor.shape.dims[d])) {
            builder_fail(builder, "an output does not have the shape that its inputs give");
        }
    }
    RefOutput output = {.value = value, .tensor = builder_add_tensor(builder, tensor)};
    VECTOR_PUSH(&builder->outputs, output);
}

RefId build_constant(Builder *builder, double value) {
    return build_step(builder, (RefValue){.operation = REF_CONSTANT, .reals = {value}});
}

// integers[0] marks the constant as random.
RefId build_random(Builder *builder, double lowest, double highest) {
    builder_note_unchecked(builder, "cuDNN's random numbers are not known, so what depends on them "
                                    "only has to lie in the range that any such numbers allow");
    return build_step(builder,
                      (RefValue){.operation = REF_CONSTANT,
                                 .reals = {(lowest + highest) / 2, fabs(highest - lowest) / 2}});
}

static void *copy_items(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_alloc(arena, count, size);
    return count > 0 ? memcpy(copy, items, count * size) : copy;
}

// Leaves out the values that no output depends on, and marks the random outputs.
static void drop_unused_values(Builder *builder) {
    RefValue *steps = builder->steps.items;
    RefId *new_id = ARENA_NEW(&builder->scratch, RefId, builder->steps.count);
    for (size_t i = 0; i < builder->outputs.count; i++) {
        new_id[builder->outputs.items[i].value] = 1;
    }
    for (size_t id = builder->steps.count; id-- > 1;) {
        for (int i = 0; i < REF_INPUTS; i++) {
            new_id[steps[id].inputs[i]] |= new_id[id];
        }
    }
    new_id[0] = 0;
    RefId count = 1;
    for (size_t id = 1; id < builder->steps.count; id++) {
        if (new_id[id] == 0) {
            continue;
        }
        RefValue value = steps[id];
        for (int i = 0; i < REF_INPUTS; i++) {
            value.inputs[i] = new_id[value.inputs[i]];
        }
        new_id[id] = count;
        steps[count++] = value;
    }
    builder->steps.count = (size_t)count;
    for (size_t i = 0; i < builder->outputs.count; i++) {
        RefOutput *output = &builder->outputs.items[i];
        output->value = new_id[output->value];
    }
}

const Reference *builder_finish(Builder *builder, Arena *arena, Error *error) {
    Reference *reference = NULL;
    if (builder->outputs.count == 0) {
        builder_fail(builder, "it has no output to compare");
    }
    if (builder->failed) {
        *error = builder->error;
    } else {
        drop_unused_values(builder);
#define COPY(vector) copy_items(arena, (vector).items, (vector).count, sizeof *(vector).items)
        reference = ARENA_NEW(arena, Reference, 1);
        *reference = (Reference){{COPY(builder->tensors), COPY(builder->steps),
                                  COPY(builder->outputs), (int)builder->tensors.count,
                                  (int)builder->steps.count, (int)builder->outputs.count,
                                  builder->may_transform, .is_unfused = builder->is_unfused},
                                 COPY(builder->unchecked),
                                 builder->unchecked.count};
#undef COPY
    }
    VECTOR_FREE(&builder->tensors);
    VECTOR_FREE(&builder->steps);
    VECTOR_FREE(&builder->outputs);
    VECTOR_FREE(&builder->unchecked);
    map_free(&builder->by_uid);
    map_free(&builder->lowered_nodes);
    arena_free(&builder->scratch);
    return reference;
}
