#include "model/calls/function.h"

#include "base/memory.h"

// Public functions that log under another name. The first row whose marker is in the body wins.
static const struct {
    const char *logged, *marker, *name;
} renamed[] = {
    {"cudnnCTCLossInternal", "labelLengths: location=", "cudnnCTCLoss_v8"},
    {"cudnnCTCLossInternal", NULL, "cudnnCTCLoss"},
    {"cudnnGetCTCLossWorkspaceSizeInternal", "isLabelDataOnDevice: type=bool; val=true",
     "cudnnGetCTCLossWorkspaceSize_v8"},
    {"cudnnGetCTCLossWorkspaceSizeInternal", "isLabelDataOnDevice: type=int; val=1",
     "cudnnGetCTCLossWorkspaceSize_v8"},
    {"cudnnGetCTCLossWorkspaceSizeInternal", NULL, "cudnnGetCTCLossWorkspaceSize"},
};

static Slice public_name(Slice logged_name, Slice body) {
    for (size_t i = 0; slice_ends_with(logged_name, "Internal") && i < COUNT_OF(renamed); i++) {
        if (slice_is(logged_name, renamed[i].logged) &&
            (renamed[i].marker == NULL || slice_find(body, renamed[i].marker) != NULL)) {
            return slice_of(renamed[i].name);
        }
    }
    return logged_name;
}

static bool contains_any(Slice name, const char *words) {
    Slice cursor = slice_of(words);
    Slice word;
    while (slice_take_piece(&cursor, '|', &word)) {
        if (memmem(name.data, name.size, word.data, word.size) != NULL) {
            return true;
        }
    }
    return false;
}

// cuDNN names its functions regularly enough to place one that the tables do not know.
static CallClass guess_class(Slice name) {
    if (contains_any(name, "Visualize|Internal|LibraryConfig|GetAttribute_|GetMetadata")) {
        return CALL_INTERNAL;
    }
    if (contains_any(name, "cudnnFind")) {
        return CALL_SEARCH;
    }
    if (contains_any(name, "Get") && contains_any(name, "Size|Algorithm|Buffers")) {
        return CALL_QUERY;
    }
    const char *setup = "Get|Set|Create|Destroy|Derive|Init|Query|Make|Build|Restore|Save|Copy";
    return contains_any(name, setup) ? CALL_SETUP : CALL_COMPUTE;
}

const Function *function_of_record(FunctionNames *names, Slice logged_name, Slice body) {
    Slice name = public_name(logged_name, body);
    uint64_t key = hash_slice(logged_name.size, name);
    Function *function = map_get(&names->by_name, key);
    if (function != NULL) {
        return function;
    }
    const ApiFunction *row = api_function(name);
    if (row == NULL && names->by_name.count >= MOST_FUNCTIONS &&
        !slice_is(name, FURTHER_FUNCTIONS)) {
        return function_of_record(names, slice_of(FURTHER_FUNCTIONS), body);
    }
    function = ARENA_NEW(&names->arena, Function, 1);
    *function = (Function){
        .logged_name = arena_copy(&names->arena, logged_name),
        .name = arena_copy(&names->arena, name),
        .class = row != NULL ? row->class : guess_class(name),
        .row = row,
        .has_status_record = slice_is(name, "cudnnCreate") || contains_any(name, "cudnnBackend"),
        .creates_descriptor = contains_any(name, "Create") && contains_any(name, "Descriptor"),
        .destroys_descriptor = contains_any(name, "Destroy") && contains_any(name, "Descriptor"),
    };
    function->finalizes = row != NULL && row->reissue == REISSUE_IF_FAILED;
    function->only_assembles =
        function->has_status_record && row != NULL && row->reissue == REISSUE_NEVER;
    map_put(&names->by_name, key, function);
    return function;
}

void function_names_free(FunctionNames *names) {
    arena_free(&names->arena);
    map_free(&names->by_name);
}
