#include "model/computation/choice.h"

#include <inttypes.h>

#define MATH_TYPE_NAMES "mathType|mathMode|math_mode"
#define WORKSPACE_NAMES "workSpaceSizeInBytes|workspaceSizeInBytes|workSpaceSize"

bool choice_holds_argument(const Argument *argument) {
    return slice_is_any(argument->name, "algo|" MATH_TYPE_NAMES "|" WORKSPACE_NAMES);
}

static const char *copy_symbol(const Argument *argument, Arena *arena) {
    return argument != NULL ? arena_copy(arena, argument->symbol) : NULL;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const Knob *)a)->name, ((const Knob *)b)->name);
}

uint64_t knobs_format(Text *text, const Knob *knobs, size_t count) {
    Knob sorted[GRAPH_KNOB_LIMIT];
    memcpy(sorted, knobs, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_name);
    uint64_t key = 0;
    for (const Knob *knob = sorted; knob < sorted + count; knob++) {
        if (knob->value != -1) {
            Slice name = slice_without_prefix(slice_of(knob->name), "CUDNN_KNOB_TYPE_");
            text_separate(text, " ");
            text_printf(text, "%.*s=%" PRId64, SLICE_ARGS(name), knob->value);
            key = hash_number(hash_slice(key, name), (uint64_t)knob->value);
        }
    }
    return key;
}

static void add_engine(Choice *choice, const Engine *engine, Arena *arena) {
    Text knobs = {0};
    choice->knobs_key = knobs_format(&knobs, engine->knobs, engine->knob_count);
    choice->has_engine = engine->known;
    choice->engine = engine->known ? engine->index : -1;
    choice->knobs = arena_copy(arena, text_slice(&knobs));
    choice->tensor_cores = engine->tensor_cores;
    choice->reduces_precision = engine->reduces_precision;
    choice->nondeterministic = engine->nondeterministic;
    text_free(&knobs);
}

static void add_legacy_arguments(Choice *choice, const CallValues *values, Arena *arena) {
    const Argument *arguments = values->arguments;
    const Argument *descriptor = argument_child(arguments, "convDesc|rnnDesc|attnDesc");
    const Argument *algorithm = argument_child(arguments, "algo");
    const Argument *math_type = argument_child(descriptor, MATH_TYPE_NAMES);
    choice->algorithm =
        copy_symbol(algorithm != NULL ? algorithm : argument_child(descriptor, "algo"), arena);
    choice->math_type = copy_symbol(math_type, arena);
    choice->has_workspace =
        argument_unsigned(argument_child(arguments, WORKSPACE_NAMES), &choice->workspace);
    if (choice->tensor_cores == TENSOR_CORES_UNKNOWN && math_type != NULL &&
        math_type->integer == API_FMA_MATH) {
        choice->tensor_cores = TENSOR_CORES_NO;
    }

    const ApiFunction *row = values->function->row;
    int64_t number = integer_at(arguments, "algo", -1);
    bool atomic_algorithm = row != NULL && row->algorithms != NULL && number >= 0 &&
                            number < row->algorithms->count &&
                            (row->algorithms->atomic >> number & 1) != 0;
    choice->nondeterministic |= !choice->has_engine && atomic_algorithm;
    choice->sums_atomically = atomic_algorithm || (row != NULL && row->sums_atomically != NULL &&
                                                   row->sums_atomically(arguments));
}

static uint64_t hash_optional(uint64_t seed, const char *text) {
    return hash_slice(seed, slice_of(text != NULL ? text : ""));
}

Choice choice_of_values(const CallValues *values, Arena *arena) {
    Choice choice = {0};
    add_engine(&choice, values->engine, arena);
    if (values->graph != NULL) {
        // For a single query, cuDNN splits the keys, and the last bit of its results may vary.
        choice.sums_atomically =
            graph_sums_atomically(values->graph) ||
            (values->attention != NULL && values->attention->settings.q_length == 1);
    } else {
        add_legacy_arguments(&choice, values, arena);
    }
    choice.key =
        hash_number(hash_number(choice.knobs_key, (uint64_t)choice.engine), choice.workspace);
    choice.key = hash_optional(hash_optional(choice.key, choice.algorithm), choice.math_type);
    // A graph's workspace follows from the rest, and only some logs have it. So it is not in the
    // key.
    if (values->recorded.has_workspace) {
        choice.has_workspace = true;
        choice.workspace = values->recorded.workspace;
    }
    return choice;
}

static const char *copy_optional(const char *text, Arena *arena) {
    return text != NULL ? arena_copy(arena, slice_of(text)) : NULL;
}

Choice choice_copy(const Choice *choice, Arena *arena) {
    Choice copy = *choice;
    copy.algorithm = copy_optional(choice->algorithm, arena);
    copy.math_type = copy_optional(choice->math_type, arena);
    copy.knobs = copy_optional(choice->knobs, arena);
    return copy;
}

void choice_format(Text *text, const Choice *choice, bool with_knobs) {
    Text parts = {0};
    if (choice->algorithm != NULL) {
        Slice name = slice_without_prefix(slice_of(choice->algorithm), "CUDNN_");
        text_append(&parts, slice_without_prefix(name, "CONVOLUTION_"));
    }
    if (choice->has_engine) {
        text_separate(&parts, ", ");
        text_printf(&parts, "engine %" PRId64, choice->engine);
        if (with_knobs && choice->knobs[0] != '\0') {
            text_printf(&parts, " (%s)", choice->knobs);
        }
    }
    if (choice->workspace > 0) {
        text_separate(&parts, ", ");
        text_printf(&parts, "workspace %s", figure_bytes(choice->workspace).text);
    }
    if (choice->tensor_cores != TENSOR_CORES_UNKNOWN) {
        text_separate(&parts, ", ");
        text_printf(&parts, "%sTensor Cores", choice->tensor_cores == TENSOR_CORES_NO ? "no " : "");
    } else if (choice->math_type != NULL && strstr(choice->math_type, "TENSOR_OP") != NULL) {
        text_separate(&parts, ", ");
        text_add(&parts, "Tensor Cores allowed (use not logged)");
    }
    text_append(text, text_slice(&parts));
    text_free(&parts);
}
