#include "model/computation/operation.h"

#include <inttypes.h>

#include "model/computation/problem.h"
#include "model/graph/graph_reader.h"

// Past this many spellings the catalog forgets them, and keeps only the operations.
enum { MOST_REMEMBERED_TEXTS = 200000 };

const Operation further_operations = {.problem = {"further_operations", .parameters = ""},
                                      .choice.knobs = ""};

bool algorithm_uses_atomics(const char *algorithm) {
    return algorithm != NULL &&
           slice_is_any(
               slice_without_prefix(slice_of(algorithm), "CUDNN_CONVOLUTION_BWD_"),
               "DATA_ALGO_0|FILTER_ALGO_0|FILTER_ALGO_3|CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC");
}

static const char *copy_symbol(const Field *field, Arena *arena) {
    return field != NULL ? arena_copy(arena, field_symbol(field)) : NULL;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const Knob *)a)->name, ((const Knob *)b)->name);
}

static void add_engine(Choice *choice, Engine *engine, Arena *arena) {
    Text knobs = {0};
    qsort(engine->knobs, engine->knob_count, sizeof(Knob), by_name);
    for (size_t i = 0; i < engine->knob_count; i++) {
        if (engine->knobs[i].value != -1) {
            Slice name = slice_without_prefix(slice_of(engine->knobs[i].name), "CUDNN_KNOB_TYPE_");
            text_separate(&knobs, " ");
            text_printf(&knobs, "%.*s=%" PRId64, SLICE_ARGS(name), engine->knobs[i].value);
        }
    }
    choice->has_engine = engine->known;
    choice->engine = engine->known ? engine->index : -1;
    choice->knobs = arena_copy(arena, text_slice(&knobs));
    choice->tensor_cores = engine->tensor_cores;
    choice->nondeterministic = engine->nondeterministic;
    text_free(&knobs);
}

static Choice legacy_choice(const Call *call, const Field *arguments, Arena *arena) {
    const Field *descriptor = field_child(arguments, "convDesc|rnnDesc|attnDesc");
    const Field *algorithm = field_child(arguments, "algo");
    Choice choice = {
        .algorithm =
            copy_symbol(algorithm != NULL ? algorithm : field_child(descriptor, "algo"), arena),
        .math_type = copy_symbol(field_child(descriptor, "mathType|mathMode|math_mode"), arena),
    };
    choice.has_workspace = field_unsigned(
        field_child(arguments, "workSpaceSizeInBytes|workspaceSizeInBytes|workSpaceSize"),
        &choice.workspace);
    // A call may try several engines in turn; the last one ran.
    const CallPart *internal = call_last_part(call, PART_NESTED, "ExecuteInternal");
    internal = internal != NULL ? internal : call_last_part(call, PART_NESTED, "InternalLogging");
    Engine engine = {0};
    engine_read(&call_parse_part(call, internal, arena)->root, arena, &engine);
    add_engine(&choice, &engine, arena);
    if (choice.tensor_cores == TENSOR_CORES_UNKNOWN && choice.math_type != NULL &&
        strcmp(choice.math_type, "CUDNN_FMA_MATH") == 0) {
        choice.tensor_cores = TENSOR_CORES_NO;
    }
    choice.nondeterministic |= !engine.known && algorithm_uses_atomics(choice.algorithm);
    return choice;
}

static uint64_t hash_optional(uint64_t seed, const char *text) {
    return hash_slice(seed, slice_of(text != NULL ? text : ""));
}

Operation operation_describe(const Call *call, Arena *arena) {
    const Function *function = call->place.function;
    Operation operation = {0};
    Choice *choice = &operation.choice;
    if (function->row != NULL && function->row->reissue == REISSUE_GRAPH) {
        Graph graph;
        Error unreadable;
        if (graph_read(call, arena, &graph, &unreadable)) {
            operation.problem = problem_of_graph(&graph, arena);
        } else {
            operation.problem = (Problem){
                .kind = "unknown_graph",
                .parameters = arena_copy(arena, slice_of(unreadable.message)),
                .key = hash_optional(0, unreadable.message),
            };
        }
        add_engine(choice, &graph.engine, arena);
    } else {
        const Field *arguments = &call_parse_arguments(call, arena)->root;
        operation.problem = problem_of_arguments(function, arguments, arena);
        *choice = legacy_choice(call, arguments, arena);
    }
    choice->key = hash_number(hash_number(0, (uint64_t)choice->engine), choice->workspace);
    choice->key = hash_optional(hash_optional(choice->key, choice->algorithm), choice->math_type);
    choice->key = hash_optional(choice->key, choice->knobs);
    return operation;
}

static const char *type_name(const Tensor *tensor) {
    return tensor->type != NULL ? tensor->type->name : "unknown type";
}

const char *problem_layout(const Problem *problem) {
    const char *layout = NULL;
    for (size_t i = 0; i < problem->operand_count && layout == NULL; i++) {
        layout = tensor_layout(&problem->operands[i].shape);
    }
    return layout;
}

// The type and layout of the first operand are said once, and only what differs after that.
void problem_format(Text *text, const Problem *problem) {
    enum { MOST_OPERANDS = 6 };
    text_add(text, problem->kind);
    const char *layout = problem_layout(problem);
    if (problem->operand_count > 0) {
        text_printf(text, ", %s, %s", type_name(&problem->operands[0].shape),
                    layout != NULL ? layout : "packed");
    }
    for (size_t i = 0; i < problem->operand_count && i < MOST_OPERANDS; i++) {
        const Tensor *shape = &problem->operands[i].shape;
        const char *own_layout = tensor_layout(shape);
        text_printf(text, ", %s ", problem->operands[i].name);
        integers_format(text, shape->dims, "x");
        if (shape->type != problem->operands[0].shape.type) {
            text_printf(text, " %s", type_name(shape));
        }
        if (own_layout != NULL && strcmp(own_layout, "strided") == 0) {
            text_add(text, " strides ");
            integers_format(text, shape->strides, "/");
        } else if (own_layout != NULL && layout != NULL && strcmp(own_layout, layout) != 0) {
            text_printf(text, " %s", own_layout);
        }
    }
    if (problem->operand_count > MOST_OPERANDS) {
        text_printf(text, " and %zu more", problem->operand_count - MOST_OPERANDS);
    }
    if (problem->parameters[0] != '\0') {
        text_printf(text, ", %s", problem->parameters);
    }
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

void operation_format(Text *text, const Operation *operation, bool with_knobs) {
    problem_format(text, &operation->problem);
    Text choice = {0};
    choice_format(&choice, &operation->choice, with_knobs);
    text_printf(text, "%s%s", choice.size > 0 ? "; " : "", text_string(&choice));
    text_free(&choice);
}

static const char *keep_text(const char *text, Arena *arena) {
    return text != NULL ? arena_copy(arena, slice_of(text)) : NULL;
}

// A copy without the field trees and graph that the description was made from.
static Operation *keep_operation(const Operation *operation, Arena *arena) {
    Operation *kept = ARENA_NEW(arena, Operation, 1);
    *kept = *operation;
    Problem *problem = &kept->problem;
    problem->kind = keep_text(problem->kind, arena);
    problem->parameters = keep_text(problem->parameters, arena);
    problem->operands = ARENA_NEW(arena, Operand, problem->operand_count);
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Operand *operand = &operation->problem.operands[i];
        problem->operands[i] = (Operand){
            keep_text(operand->name, arena),
            tensor_copy(&operand->shape, arena),
        };
    }
    kept->choice.algorithm = keep_text(kept->choice.algorithm, arena);
    kept->choice.math_type = keep_text(kept->choice.math_type, arena);
    kept->choice.knobs = keep_text(kept->choice.knobs, arena);
    return kept;
}

static const Operation *look_up(OperationCatalog *catalog, const Call *call, uint64_t text_key) {
    Operation *operation = map_get(&catalog->by_text, text_key);
    if (operation != NULL) {
        return operation;
    }
    arena_reset(&catalog->scratch);
    Operation described = operation_describe(call, &catalog->scratch);
    uint64_t key = hash_number(described.problem.key, described.choice.key);
    operation = map_get(&catalog->by_meaning, key);
    if (operation == NULL && (catalog->by_meaning.count >= MOST_OPERATIONS ||
                              catalog->lasting.total >= MOST_OPERATION_BYTES)) {
        operation = (Operation *)&further_operations;
    } else if (operation == NULL) {
        operation = keep_operation(&described, &catalog->lasting);
        map_put(&catalog->by_meaning, key, operation);
    }
    if (catalog->by_text.count >= MOST_REMEMBERED_TEXTS) {
        map_free(&catalog->by_text);
    }
    map_put(&catalog->by_text, text_key, operation);
    return operation;
}

const Operation *catalog_operation(OperationCatalog *catalog, const Call *call) {
    uint64_t identity =
        hash_number(hash_number(place_key(&call->place), (uintptr_t)call->place.function),
                    hash_number((uintptr_t)call->text.data, call->text.size));
    if (catalog->operation == NULL || identity != catalog->identity) {
        catalog->identity = identity;
        catalog->hash = call_hash(call, &catalog->addresses);
        catalog->operation = look_up(catalog, call, catalog->hash);
    }
    return catalog->operation;
}

void catalog_shrink(OperationCatalog *catalog) {
    arena_free(&catalog->scratch);
    map_free(&catalog->by_text);
}

void catalog_free(OperationCatalog *catalog) {
    catalog_shrink(catalog);
    arena_free(&catalog->lasting);
    map_free(&catalog->by_meaning);
    VECTOR_FREE(&catalog->addresses);
}
