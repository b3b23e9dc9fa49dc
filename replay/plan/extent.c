#include "replay/plan/extent.h"

static bool read_list(RecipeStore *store, const Argument *field, Buffer *buffer) {
    Integers values;
    if (!argument_integers(field, &values)) {
        return false;
    }
    int32_t *list = ARENA_NEW(&store->lasting, int32_t, values.count);
    for (size_t i = 0; i < values.count; i++) {
        list[i] = (int32_t)values.items[i];
    }
    buffer->bytes = values.count * sizeof *list;
    buffer->fill = (Fill){.kind = FILL_LIST, .list = list};
    return true;
}

// Packed sequences take only the time steps that they have.
static void drop_padding(Arena *arena, const Argument *descriptor, Tensor *tensor) {
    Integers lengths;
    if (tensor->dims.count != 3 ||
        integer_at(descriptor, "layout", -1) != API_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED ||
        !argument_integers(argument_child(descriptor, "seqLengthArray"), &lengths)) {
        return;
    }
    int64_t *dims = ARENA_NEW(arena, int64_t, 2);
    for (size_t i = 0; i < lengths.count; i++) {
        dims[0] += lengths.items[i] > 0 && lengths.items[i] <= INT32_MAX ? lengths.items[i] : 0;
    }
    dims[1] = tensor->dims.items[2];
    tensor->dims = (Integers){dims, 2};
    tensor->strides = (Integers){tensor->strides.items + 1, 2};
}

// A call leaves the padding of short sequences alone.
static bool uses_every_element(const Argument *descriptor, const Tensor *tensor) {
    const Argument *field = argument_child(descriptor, "seqLengthArray");
    Integers lengths;
    size_t rank = tensor->dims.count;
    // An RNN's dimensions are packed rows, or start with time. Attention may write only one step.
    return field == NULL || rank == 2 ||
           (rank == 3 && argument_integers(field, &lengths) &&
            integers_all_are(lengths, tensor->dims.items[0]));
}

static bool read_tensor_extent(RecipeStore *store, const ApiArgument *argument,
                               const Argument *arguments, Buffer *buffer, Error *error) {
    const Argument *descriptor = argument_at(arguments, argument->extent);
    Tensor tensor;
    if (!tensor_of_descriptor(descriptor, &store->scratch, &tensor)) {
        return FAIL(error,
                    "the shape of %s cannot be read, or has more dimensions than the limit of %d",
                    buffer->name, TENSOR_RANK_LIMIT);
    }
    if (tensor.type == NULL) {
        return FAIL(error, "%s has a data type that cudnnlog does not know", buffer->name);
    }
    drop_padding(&store->scratch, descriptor, &tensor);
    uint64_t repeats = 1;
    if (argument->length != NULL) {
        argument_unsigned(argument_child(arguments, argument->length), &repeats);
    }
    if (!tensor_span(&tensor, &buffer->bytes) ||
        __builtin_mul_overflow(buffer->bytes, repeats, &buffer->bytes)) {
        return FAIL(error,
                    "%s has a negative dimension or stride, or more bytes than 64 bits count",
                    buffer->name);
    }
    // Later time steps may have had smaller batches.
    buffer->size_exact = repeats <= 1 && argument_child(descriptor, "assumed") == NULL;
    buffer->fill = fill_for(tensor.type, argument->content);
    if (buffer->size_exact && uses_every_element(descriptor, &tensor)) {
        buffer->shape = tensor_copy(&tensor, &store->lasting);
    }
    return true;
}

// Whether the descriptor in "descriptor.field" is null.
static bool has_null_owner(RecipeStore *store, const Argument *arguments, const char *path) {
    Slice rest = slice_of(path);
    Slice owner;
    return slice_take_until(&rest, ".", &owner) &&
           argument_is_null(argument_child(arguments, arena_copy(&store->scratch, owner)));
}

bool extent_read(RecipeStore *store, const ApiArgument *argument, const Argument *arguments,
                 Buffer *buffer, Error *error) {
    const Argument *extent = argument_at(arguments, argument->extent);
    buffer->size_exact = true;
    // cuDNN does not touch a buffer whose descriptor is null.
    if (argument_is_null(extent) || has_null_owner(store, arguments, argument->extent) ||
        argument_unsigned(extent, &buffer->bytes)) {
        int64_t type = -1;
        if (argument->type_from != NULL) {
            argument_integer(
                argument_child(argument_child(arguments, argument->type_from), "dataType"), &type);
        }
        buffer->fill = fill_for(api_data_type(type), argument->content);
        return true;
    }
    return read_list(store, extent, buffer) ||
           read_tensor_extent(store, argument, arguments, buffer, error);
}
