#include "replay/pytorch/inputs.h"

#include <inttypes.h>

#include "replay/plan/recipe_data.h"
#include "replay/plan/saved_call.h"
#include "replay/pytorch/data.h"

// cuDNN's kernels need no greater alignment, and programs declare this one by default.
enum { USUAL_ALIGNMENT = 16 };
enum { MOST_INTEGERS = 1 << 20 };

TorchInput input_named(const Translator *translator, const char *names) {
    Slice rest = slice_of(names);
    Slice first;
    slice_take_piece(&rest, '|', &first);
    for (const Recipe *recipe = translator->recipe; recipe != NULL; recipe = recipe->forward) {
        for (size_t i = 0; recipe->skip_reason == NULL && i < recipe->buffer_count; i++) {
            const Buffer *buffer = &recipe->buffers[i];
            if (slice_is_any(slice_of(buffer->name), names)) {
                return (TorchInput){buffer->name, buffer->shape, recipe, .buffer = i};
            }
        }
    }
    return (TorchInput){.name = arena_copy(translator->arena, first)};
}

TorchInput input_of_graph(const Translator *translator, const GraphTensor *tensor) {
    const Recipe *recipe = translator->recipe;
    TorchInput input = {
        call_values_tensor_name(&translator->computation->values, tensor->uid, translator->arena),
        .shape = tensor->shape};
    if (tensor->vector_count > 1 || tensor->reordering != 0 || tensor->is_virtual ||
        tensor->by_value) {
        input.shape.type = NULL;
    }
    for (size_t i = 0; recipe->buffer_count > 0 && i < recipe->pack_count; i++) {
        if (recipe->pack[i].uid == tensor->uid && recipe->pack[i].buffer != NO_INDEX) {
            input.recipe = recipe;
            input.buffer = (size_t)recipe->pack[i].buffer;
        }
    }
    return input;
}

TorchInput input_packed(const Translator *translator, TorchInput input, const DataType *type,
                        size_t rank, const int64_t *dims) {
    int64_t *strides = ARENA_NEW(translator->arena, int64_t, rank);
    int64_t stride = 1;
    for (size_t i = rank; i-- > 0;) {
        strides[i] = stride;
        stride = __builtin_mul_overflow(stride, dims[i], &stride) ? -1 : stride;
    }
    input.shape =
        (Tensor){type, integers_copy((Integers){dims, rank}, translator->arena), {strides, rank}};
    return input;
}

bool input_is_null(const Translator *translator, TorchInput input) {
    return input.recipe == translator->recipe && input.recipe->buffers[input.buffer].is_null;
}

bool input_is_saved(TorchInput input) {
    return input.recipe != NULL && recipe_has_saved_data(input.recipe) &&
           saved_input(input.recipe, input.buffer) != NULL;
}

static Fill fill_of(const Translator *translator, TorchInput input) {
    return input.recipe != NULL
               ? recipe_shared_fill(input.recipe, input.buffer, translator->options->data)
               : fill_for(input.shape.type, CONTENT_ANY);
}

bool input_is_mild(const Translator *translator, TorchInput input) {
    return !input_is_saved(input) && fill_of(translator, input).kind != FILL_PATTERN &&
           translator->options->values.distribution != VALUES_ONES;
}

static uint64_t seed_of(const Translator *translator, TorchInput input) {
    uint64_t seed = input.recipe != NULL
                        ? recipe_buffer_seed(input.recipe, &input.recipe->buffers[input.buffer])
                        : name_seed(input.name);
    return generator_seed(seed, &translator->options->values);
}

bool input_check_shape(Translator *translator, const char *name, const Tensor *shape) {
    uint64_t size = 0;
    if (torch_type(shape->type) == NULL) {
        return translator_refuse(translator,
                                 "%s is no plain half, bfloat16, float or double tensor", name);
    }
    return (shape->dims.count > 0 && tensor_span(shape, &size) && tensor_elements(shape, &size) &&
            size > 0 && size <= INT64_MAX / 64) ||
           translator_refuse(translator, "%s has sizes or strides that PyTorch never passes on",
                             name);
}

// In bytes past a boundary.
static uint64_t misalignment(const Translator *translator, TorchInput input) {
    int address =
        input.recipe != NULL ? input.recipe->buffers[input.buffer].address : ADDRESS_NOT_LOGGED;
    return address >= 0 && (size_t)address < translator->address_count
               ? translator->addresses[address] % LARGEST_ALIGNMENT
               : 0;
}

static const char *saved_values(Translator *translator, TorchInput input) {
    Arena *arena = translator->arena;
    if (translator->loaded != input.recipe->saved) {
        translator->loaded = input.recipe->saved;
        translator->result.needs |= NEEDS_SAVED;
        translator_line(translator,
                        "saved = load_file(Path(__file__).parent / %s, device=\"cuda\")",
                        python_string(arena, translator->loaded->file->name));
    }
    return arena_printf(arena, "saved[%s].flatten().view(torch.%s)",
                        python_string(arena, arena_printf(arena, "before/%s", input.name)),
                        torch_type(input.shape.type)->name);
}

static const char *view_of(const Translator *translator, TorchInput input) {
    Arena *arena = translator->arena;
    Integers dims = input.shape.dims;
    Tensor packed = input_packed(translator, input, NULL, dims.count, dims.items).shape;
    if (!integers_same(packed.strides, input.shape.strides)) {
        return arena_printf(arena, ".as_strided(%s, %s)", python_tuple(arena, dims),
                            python_tuple(arena, input.shape.strides));
    }
    return dims.count > 1 ? arena_printf(arena, ".view(%s)", python_items(arena, dims)) : "";
}

// Moves the values past a boundary, where the log has them there or declares a small alignment.
static const char *misalign(Translator *translator, const char *variable, TorchInput input,
                            const char *values) {
    uint64_t width = input.shape.type->bits / 8;
    uint64_t offset = misalignment(translator, input);
    uint64_t declared = input.declared_alignment;
    if (declared >= width && declared < USUAL_ALIGNMENT && offset % (2 * declared) == 0) {
        offset = declared;
        translator_line(translator, "# The log declares an alignment of %" PRIu64 " bytes for %s.",
                        declared, variable);
    } else if (offset > 0) {
        translator_line(translator, "# In the log, %s starts %" PRIu64 " bytes past a boundary.",
                        variable, offset);
    } else {
        return values;
    }
    translator->misalignment = hash_slice(translator->misalignment + offset, slice_of(variable));
    translator->result.needs |= NEEDS_FUNCTIONAL;
    return arena_printf(translator->arena, "F.pad(%s, (%" PRIu64 ", 0))[%" PRIu64 ":]", values,
                        offset / width, offset / width);
}

// An expression for the first `count` elements of the input's buffer, or NULL.
static const char *values_of(Translator *translator, const char *variable, TorchInput input,
                             uint64_t count) {
    Fill fill = fill_of(translator, input);
    bool is_saved = input_is_saved(input);
    // Saved values and patterns come as a whole buffer, which can be longer than the tensor.
    uint64_t made = is_saved || fill.kind == FILL_PATTERN
                        ? input.recipe->buffers[input.buffer].bytes / (input.shape.type->bits / 8)
                        : count;
    const char *values = is_saved ? saved_values(translator, input)
                                  : data_expression(translator, variable, &fill, input.shape.type,
                                                    made, seed_of(translator, input));
    return values != NULL && made > count
               ? arena_printf(translator->arena, "%s[:%" PRIu64 "]", values, count)
               : values;
}

bool input_write(Translator *translator, const char *variable, TorchInput input,
                 const char *suffix) {
    uint64_t bytes = 0;
    if (!input_check_shape(translator, input.name, &input.shape) ||
        !tensor_span(&input.shape, &bytes)) {
        return false;
    }
    uint64_t width = input.shape.type->bits / 8;
    if (input_is_null(translator, input)) {
        return translator_refuse(translator, "%s is a null pointer", input.name);
    }
    if (misalignment(translator, input) % width != 0) {
        return translator_refuse(translator, "%s is not aligned to its own elements", input.name);
    }
    if (input.recipe != NULL && input.recipe->buffers[input.buffer].bytes < bytes) {
        return translator_refuse(translator, "%s is smaller than the call needs", input.name);
    }
    const char *values = values_of(translator, variable, input, bytes / width);
    if (values == NULL) {
        return translator_refuse(translator, "cudnnlog cannot write the data of %s", input.name);
    }
    values = misalign(translator, variable, input, values);
    const char *view = view_of(translator, input);
    if (strlen(variable) + strlen(values) + strlen(view) + strlen(suffix) > LONGEST_EXPRESSION &&
        view[0] != '\0') {
        translator_line(translator, "%s = %s", variable, values);
        values = variable;
    }
    translator_line(translator, "%s = %s%s%s", variable, values, view, suffix);
    return true;
}

bool input_integers(Translator *translator, TorchInput input, size_t count, Integers *integers) {
    const Buffer *buffer = input.recipe != NULL ? &input.recipe->buffers[input.buffer] : NULL;
    if (buffer == NULL) {
        return translator_refuse(translator, "the log shows no call that was given %s", input.name);
    }
    if (buffer->is_null || buffer->bytes / sizeof(int32_t) < count) {
        return translator_refuse(translator, "%s is null or too short", input.name);
    }
    if (count > MOST_INTEGERS) {
        return translator_refuse(translator, "%s has more than 1,048,576 numbers to write out",
                                 input.name);
    }
    const SavedBuffer *saved = saved_input(input.recipe, input.buffer);
    Fill fill = fill_of(translator, input);
    uint64_t seed = seed_of(translator, input);
    size_t bytes = count * sizeof(int32_t);
    size_t chunk_count = bytes / sizeof(Chunk) + 1;
    Chunk *chunks = ARENA_NEW(translator->arena, Chunk, chunk_count);
    if (saved != NULL || fill.kind == FILL_LIST) {
        memcpy(chunks, saved != NULL ? (const void *)saved->before.data : fill.list, bytes);
    } else if (fill.kind == FILL_PATTERN) {
        pattern_write(fill.pattern, 1, seed, (unsigned char *)chunks, bytes, 0, 1);
    } else {
        Generator generator = fill_generator(&fill);
        for (size_t i = 0; i < chunk_count; i++) {
            chunks[i] = generate_chunk(&generator, &translator->options->values, seed, i);
        }
    }
    int64_t *items = ARENA_NEW(translator->arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        int32_t item = 0;
        memcpy(&item, (const char *)chunks + i * sizeof item, sizeof item);
        items[i] = item;
    }
    *integers = (Integers){items, count};
    return true;
}
