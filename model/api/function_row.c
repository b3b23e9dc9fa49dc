#include "model/api/function_row.h"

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

Role api_argument_role(const ApiArgument *buffer, const Argument *arguments) {
    bool blended = buffer->blended_by != NULL && real_at(arguments, buffer->blended_by, 0) != 0;
    return blended ? ROLE_UPDATE : buffer->role;
}

const Argument *api_complete(ArgumentEdit *complete, const Argument *arguments, Arena *arena,
                             Assumptions *assumptions) {
    if (complete == NULL) {
        return arguments;
    }
    Edit edit = edit_begin(arena, assumptions, arguments);
    complete(&edit);
    return edit.block;
}
