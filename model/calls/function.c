#include "model/calls/function.h"

static const Function *function_named(FunctionNames *names, Slice logged_name, Slice name) {
    uint64_t key = hash_slice(logged_name.size, name);
    Function *function = map_get(&names->by_name, key);
    if (function != NULL) {
        return function;
    }
    const ApiFunction *row = api_function(name);
    if (row == NULL && names->by_name.count >= MOST_FUNCTIONS &&
        !slice_is(name, FURTHER_FUNCTIONS)) {
        return function_named(names, slice_of(FURTHER_FUNCTIONS), slice_of(FURTHER_FUNCTIONS));
    }
    NameTraits traits = api_name_traits(name);
    function = ARENA_NEW(&names->arena, Function, 1);
    *function = (Function){
        .logged_name = arena_copy(&names->arena, logged_name),
        .name = arena_copy(&names->arena, name),
        .class = traits.class,
        .row = row,
        .is_alias = traits.is_alias,
        .holds = traits.holds,
        .has_status_record = traits.has_status_record,
        .creates_descriptor = traits.creates_descriptor,
        .destroys_descriptor = traits.destroys_descriptor,
    };
    function->finalizes = row != NULL && row->reissue == REISSUE_IF_FAILED;
    function->only_assembles =
        function->has_status_record && row != NULL && row->reissue == REISSUE_NEVER;
    map_put(&names->by_name, key, function);
    return function;
}

const Function *function_of_record(FunctionNames *names, Slice logged_name, Slice body) {
    const Function *function = function_named(names, logged_name, logged_name);
    return function->is_alias
               ? function_named(names, logged_name, api_public_name(logged_name, body))
               : function;
}

void function_names_free(FunctionNames *names) {
    arena_free(&names->arena);
    map_free(&names->by_name);
}
