#include "model/api/functions.h"

#include "model/api/rows.h"

static const ApiFamily *const families[] = {&api_library,       &api_tensors,  &api_convolution,
                                            &api_normalization, &api_layers,   &api_sampling,
                                            &api_recurrent,     &api_sequences};

const ApiFunction *api_function_at(size_t index) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (index < families[i]->count) {
            return &families[i]->rows[index];
        }
        index -= families[i]->count;
    }
    return NULL;
}

const ApiFunction *api_function(Slice name) {
    const ApiFunction *function = NULL;
    for (size_t i = 0; (function = api_function_at(i)) != NULL; i++) {
        if (slice_is(name, function->name)) {
            break;
        }
    }
    return function;
}

int api_argument_index(const ApiFunction *function, const char *names) {
    Slice cursor = slice_of(names);
    Slice name;
    while (slice_take_piece(&cursor, '|', &name)) {
        for (size_t i = 0; i < function->argument_count; i++) {
            if (slice_is_any(name, function->arguments[i].name)) {
                return (int)i;
            }
        }
    }
    return -1;
}

Slice api_argument_name(const ApiArgument *argument) {
    Slice names = slice_of(argument->name);
    Slice first = names;
    slice_take_piece(&names, '|', &first);
    return first;
}

size_t api_setter_target(const ApiFunction *setter) {
    size_t first = 0;
    while (first < setter->argument_count && setter->arguments[first].descriptor == NULL) {
        first++;
    }
    return first;
}
