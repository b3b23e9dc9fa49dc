// The recipe of a call whose row lists its arguments.
#include "replay/plan/derive.h"
#include "replay/plan/extent.h"
#include "replay/plan/invocation.h"

// Outputs are read too when they are blended with the result.
static bool accumulates(const Invocation *call) {
    for (size_t i = 0; i < call->function->argument_count; i++) {
        const ApiArgument *argument = &call->function->arguments[i];
        if (argument->kind == ARGUMENT_SCALAR &&
            slice_starts_with(slice_of(argument->name), "beta") && call->values[i].real != 0) {
            return true;
        }
    }
    return false;
}

// A query that cannot be put together only means that the size is never adapted.
static void read_query(RecipeStore *store, Recipe *recipe, const ApiArgument *argument,
                       const Field *arguments, Buffer *buffer) {
    const ApiFunction *query = api_function(slice_of(argument->query));
    Error ignored;
    buffer->query_result = api_argument_index(
        query, argument->query_result != NULL ? argument->query_result : "sizeInBytes");
    arguments = derive_complete(store, NULL, query->name, arguments);
    if (!invocation_read(store, recipe, query, arguments, &buffer->query, &ignored)) {
        buffer->query.function = NULL;
    }
}

static bool read_buffer(RecipeStore *store, Recipe *recipe, const ApiArgument *argument,
                        const Field *arguments, Buffer *buffer, Error *error) {
    Slice name = api_argument_name(argument);
    *buffer = (Buffer){
        .name = arena_copy(&store->lasting, name),
        .role = argument->role,
        .optional = argument->optional,
        .size_argument = NO_INDEX,
    };
    const Field *field = field_child(arguments, argument->name);
    if (field == NULL || !buffer_read_address(store, field, buffer)) {
        return FAIL(error, "%s %s", buffer->name, field == NULL ? "is missing" : "cannot be read");
    }
    if (!extent_read(store, argument, arguments, buffer, error)) {
        return false;
    }
    bool unread = argument->role == ROLE_OUTPUT || argument->role == ROLE_STATE_OUT;
    if (argument->role == ROLE_WORKSPACE || (unread && !accumulates(&recipe->call))) {
        buffer->fill.kind = FILL_NOTHING;
    }
    if (argument->query != NULL) {
        buffer->size_argument = api_argument_index(recipe->function, argument->extent);
        read_query(store, recipe, argument, arguments, buffer);
    }
    return true;
}

bool recipe_read_arguments(RecipeStore *store, const Field *arguments, Recipe *recipe,
                           Error *error) {
    const ApiFunction *function = recipe->function;
    arguments = derive_complete(store, recipe, function->name, arguments);
    if (!invocation_read(store, recipe, function, arguments, &recipe->call, error)) {
        return false;
    }
    recipe->null_handle = field_is_null(field_child(arguments, "handle"));
    size_t buffer_count = 0;
    for (size_t i = 0; i < function->argument_count; i++) {
        buffer_count += function->arguments[i].kind == ARGUMENT_BUFFER;
    }
    recipe->buffers = ARENA_NEW(&store->lasting, Buffer, buffer_count);
    for (size_t i = 0; i < function->argument_count; i++) {
        if (function->arguments[i].kind != ARGUMENT_BUFFER) {
            continue;
        }
        recipe->call.values[i].index = (int)recipe->buffer_count;
        if (!read_buffer(store, recipe, &function->arguments[i], arguments,
                         &recipe->buffers[recipe->buffer_count++], error)) {
            return false;
        }
    }
    product_of_arguments(recipe, arguments, &store->scratch);
    return true;
}
