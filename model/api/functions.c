#include "model/api/functions.h"

#include "model/api/rows.h"

extern const ApiFamily api_library, api_tensors, api_convolution, api_normalization, api_layers,
    api_sampling, api_recurrent, api_sequences;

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

static bool contains_any(Slice name, const char *words) {
    Slice cursor = slice_of(words);
    Slice word;
    while (slice_take_piece(&cursor, '|', &word)) {
        if (slice_find_slice(name, word) != NULL) {
            return true;
        }
    }
    return false;
}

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

Slice api_public_name(Slice logged_name, Slice body) {
    Slice name = logged_name;
    const ApiFunction *row = NULL;
    for (size_t i = 0; (row = api_function_at(i)) != NULL; i++) {
        if (row->logged_as == NULL || !slice_is(logged_name, row->logged_as)) {
            continue;
        }
        if (row->marker == NULL) {
            name = slice_of(row->name);
        } else if (contains_any(body, row->marker)) {
            return slice_of(row->name);
        }
    }
    return name;
}

static RecordContent content_of(Slice name) {
    return slice_is(name, "cudnnlogRecorderInternal")              ? HOLDS_RECORDED_FACTS
           : slice_ends_with(name, "ExecuteInternal")              ? HOLDS_EXECUTED_ENGINE
           : slice_ends_with(name, "InternalLogging")              ? HOLDS_LEGACY_ENGINE
           : slice_ends_with(name, "GraphVisualize")               ? HOLDS_GRAPH_JSON
           : slice_ends_with(name, "engine_config_support_checks") ? HOLDS_REFUSED_ENGINES
                                                                   : HOLDS_NOTHING_USED;
}

NameTraits api_name_traits(Slice name) {
    const ApiFunction *row = api_function(name);
    bool of_descriptor = contains_any(name, "Descriptor");
    return (NameTraits){
        .class = row != NULL ? row->class : guess_class(name),
        .holds = content_of(name),
        .is_alias = !slice_same(api_public_name(name, (Slice){0}), name),
        .has_status_record = contains_any(name, "cudnnBackend") ||
                             (row != NULL && row->reissue == REISSUE_CREATE_HANDLE),
        .creates_descriptor = of_descriptor && contains_any(name, "Create"),
        .destroys_descriptor = of_descriptor && contains_any(name, "Destroy"),
    };
}
