#include "replay/plan/legacy_recipe.h"

#include "replay/plan/extent.h"
#include "replay/plan/invocation.h"
#include "replay/plan/products.h"

// A query that cannot be put together only means that the size is never adapted.
static void read_query(RecipeStore *store, Recipe *recipe, const ApiArgument *argument,
                       const Argument *arguments, Buffer *buffer) {
    const ApiFunction *query = api_function(slice_of(argument->query));
    Error ignored;
    buffer->query_result = api_argument_index(
        query, argument->query_result != NULL ? argument->query_result : "sizeInBytes");
    arguments = api_complete(query->complete, arguments, &store->scratch, NULL);
    if (!invocation_read(store, recipe, query, arguments, &buffer->query, &ignored)) {
        buffer->query.function = NULL;
    }
}

static bool read_buffer(RecipeStore *store, Recipe *recipe, const ApiArgument *argument,
                        const Argument *arguments, Buffer *buffer, Error *error) {
    Slice name = api_argument_name(argument);
    *buffer = (Buffer){
        .name = arena_copy(&store->lasting, name),
        .role = api_argument_role(argument, arguments),
        .optional = argument->optional,
        .size_argument = NO_INDEX,
    };
    const Argument *field = argument_child(arguments, argument->name);
    if (field == NULL || !buffer_set_address(buffer, field)) {
        return FAIL(error, "%s %s", buffer->name, field == NULL ? "is missing" : "cannot be read");
    }
    if (!extent_read(store, argument, arguments, buffer, error)) {
        return false;
    }
    if (!role_reads(buffer->role)) {
        buffer->fill.kind = FILL_NOTHING;
    }
    if (argument->query != NULL) {
        buffer->size_argument = api_argument_index(recipe->function, argument->extent);
        read_query(store, recipe, argument, arguments, buffer);
    }
    return true;
}

static bool read_arguments(RecipeStore *store, const Argument *arguments, Recipe *recipe,
                           Error *error) {
    const ApiFunction *function = recipe->function;
    arguments = api_complete(function->complete, arguments, &store->scratch, &recipe->assumptions);
    if (!invocation_read(store, recipe, function, arguments, &recipe->call, error)) {
        return false;
    }
    recipe->null_handle = argument_is_null(argument_child(arguments, "handle"));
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
    return true;
}

static void add_companions(RecipeStore *store, const Computation *computation, Recipe *recipe);

static const Recipe *derive(RecipeStore *store, const Computation *original,
                            const ApiDerivation *derivation) {
    if (derivation->function == NULL) {
        return NULL;
    }
    Recipe *derived = recipe_new(store, api_function(slice_of(derivation->function)));
    Computation computation = *original;
    const Argument *arguments = computation.values.arguments = api_complete(
        derivation->edit, original->values.arguments, &store->scratch, &derived->assumptions);
    Error error;
    if (read_arguments(store, arguments, derived, &error)) {
        add_companions(store, &computation, derived);
        recipe_announce(store, derived, &computation);
    } else {
        derived->skip_reason = arena_printf(&store->lasting, "it cannot be made into %s: %s",
                                            derivation->function, error.message);
    }
    return derived;
}

static void add_companions(RecipeStore *store, const Computation *computation, Recipe *recipe) {
    recipe->forward = derive(store, computation, &recipe->function->forward);
    recipe->translation = derive(store, computation, &recipe->function->successor);
    recipe->translation_note = recipe->function->successor.note;
}

static bool read_ranking(RecipeStore *store, const Argument *arguments, Recipe *recipe,
                         Error *error) {
    const ApiAlgorithms *algorithms = recipe->function->algorithms;
    Edit query = edit_begin(&store->scratch, NULL, arguments);
    edit_rename(&query, algorithms->ranking_names);
    edit_set_integer(&query, "requestedAlgoCount", 1);
    return invocation_read(store, recipe, api_function(slice_of(algorithms->ranking)), query.block,
                           &recipe->ranking, error);
}

// A convolution that is known only from PyTorch's error message.
static bool read_message(RecipeStore *store, const Argument *arguments, Recipe *recipe,
                         Error *error) {
    Edit call = edit_begin(&store->scratch, &recipe->assumptions, arguments);
    edit_set_new_buffer(&call, "workSpace");
    edit_set_integer(&call, "workSpaceSizeInBytes", 0);
    edit_assume(&call,
                "PyTorch's message gives neither workspace nor math type; the size that this "
                "cuDNN asks for and PyTorch's default were used");
    if (edit_get(&call, "algo") == NULL) {
        edit_set_integer(&call, "algo", 0);
        edit_assume(&call, "PyTorch's message gives neither direction nor algorithm; all three "
                           "directions are run, each with the heuristics' first choice");
        if (!read_ranking(store, call.block, recipe, error)) {
            return false;
        }
    }
    return read_arguments(store, call.block, recipe, error);
}

bool legacy_recipe_read(RecipeStore *store, const Computation *computation, Recipe *recipe,
                        Error *error) {
    const CallValues *values = &computation->values;
    if (values->unreadable != NULL) {
        return FAIL(error, "%s", values->unreadable);
    }
    if (values->origin != ORIGIN_LOG ? !read_message(store, values->arguments, recipe, error)
                                     : !read_arguments(store, values->arguments, recipe, error)) {
        return false;
    }
    add_companions(store, computation, recipe);
    if (computation->convolution != NULL && computation->convolution->direction != DIRECTION_NONE) {
        products_of_convolution(recipe, computation->convolution, &store->scratch);
    }
    return true;
}
