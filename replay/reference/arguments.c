#include "replay/reference/arguments.h"

int argument_buffer(const Builder *builder, const char *names) {
    for (size_t i = 0; i < builder->recipe->buffer_count; i++) {
        const Buffer *buffer = &builder->recipe->buffers[i];
        if (slice_is_any(slice_of(buffer->name), names)) {
            return buffer->is_null ? NO_INDEX : (int)i;
        }
    }
    return NO_INDEX;
}

static RefTensor tensor_of_buffer(Builder *builder, int buffer, const char *name) {
    if (buffer == NO_INDEX || builder->recipe->buffers[buffer].shape.type == NULL) {
        builder_fail(builder, "the tensor %s is missing, or its layout is not known", name);
        return (RefTensor){.type = REF_FLOAT, .shape = SHAPE(1)};
    }
    return builder_tensor(builder, buffer, &builder->recipe->buffers[buffer].shape);
}

RefTensor argument_tensor(Builder *builder, const char *names) {
    return tensor_of_buffer(builder, argument_buffer(builder, names), names);
}

RefTensor described_tensor(Builder *builder, const char *name) {
    const Recipe *recipe = builder->recipe;
    Slice descriptor = slice_of(arena_printf(&builder->scratch, "%sDesc", name));
    for (size_t i = 0; i < recipe->function->argument_count; i++) {
        const ApiArgument *argument = &recipe->function->arguments[i];
        if (argument->kind == ARGUMENT_BUFFER && slice_is_any(descriptor, argument->extent)) {
            return tensor_of_buffer(builder, recipe->call.values[i].index, name);
        }
    }
    return tensor_of_buffer(builder, NO_INDEX, name);
}
