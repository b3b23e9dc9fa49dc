#include "replay/export/graph_routine.h"

#include <ctype.h>
#include <inttypes.h>

static const char *item_of(Code *code, const BackendAttribute *attribute, const char *const *names,
                           int64_t index) {
    const int64_t *wide = attribute->data;
    switch (attribute->type) {
    case API_TYPE_HANDLE:
        return "spare_handle()";
    case API_TYPE_BACKEND_DESCRIPTOR:
        return names[attribute->children[index]];
    case API_TYPE_BOOLEAN:
        return ((const char *)attribute->data)[index] != 0 ? "true" : "false";
    case API_TYPE_INT64:
        return code_integer(code, wide[index]);
    case API_TYPE_VOID_PTR:
        return arena_printf(&code->arena, "&(uint64_t){0x%" PRIx64 "}", (uint64_t)wide[index]);
    case API_TYPE_FRACTION:
        return arena_printf(&code->arena, "{%s, %s}", code_integer(code, wide[2 * index]),
                            code_integer(code, wide[2 * index + 1]));
    case API_TYPE_FLOAT:
        return code_real(code, ((const float *)attribute->data)[index], true);
    case API_TYPE_DOUBLE:
        return code_real(code, ((const double *)attribute->data)[index], false);
    default:
        return code_enum(code, api_attribute_item_type(attribute->type),
                         ((const int32_t *)attribute->data)[index]);
    }
}

static void write_attribute(Code *code, const char *descriptor, const BackendAttribute *attribute,
                            const char *const *names) {
    const char *name = code_enum(code, "cudnnBackendAttributeName_t", attribute->id);
    const char *type = code_enum(code, "cudnnBackendAttributeType_t", attribute->type);
    if (attribute->count == 0) {
        code_line(code, "set(%s, %s, %s, 0, \"\", \"%s\");", descriptor, name, type, name);
        return;
    }
    Text items = {0};
    for (int64_t i = 0; i < attribute->count; i++) {
        text_printf(&items, ", %s", item_of(code, attribute, names, i));
    }
    // An older cuDNN takes a constant from the variant pack, which always has it too.
    bool is_constant = attribute->id == API_ATTR_TENSOR_CONSTANT_VALUE;
    if (is_constant) {
        code_line(code, "#if CUDNN_VERSION >= %u", api_constant_since(name));
    }
    code_line(code, "SET(%s, %s, %s, %s%s);", descriptor, name, type,
              attribute->type == API_TYPE_BACKEND_DESCRIPTOR
                  ? "Descriptor"
                  : api_attribute_item_type(attribute->type),
              text_string(&items));
    if (is_constant) {
        code_line(code, "#endif");
    }
    text_free(&items);
}

// A tensor is named after its buffer or value, or else after its uid.
static const char *name_of_tensor(Code *code, const Recipe *recipe, int64_t uid) {
    for (size_t i = 0; i < recipe->pack_count; i++) {
        const PackEntry *entry = &recipe->pack[i];
        const char *name =
            entry->buffer != NO_INDEX ? recipe->buffers[entry->buffer].name : entry->name;
        if (entry->uid == uid && name != NULL) {
            return code_name(code, arena_printf(&code->arena, "desc %s", name));
        }
    }
    return code_name(code, arena_printf(&code->arena, "tensor %" PRId64, uid));
}

// "desc_Q", "tensor_120", "operation_matmul", "enginecfg"
static const char *name_of(Code *code, const Recipe *recipe, const BackendDescriptor *descriptor,
                           const char *type) {
    Slice middle =
        slice_without_suffix(slice_without_prefix(slice_of(type), "CUDNN_BACKEND_"), "_DESCRIPTOR");
    char *name = (char *)arena_copy(&code->arena, middle);
    for (char *at = name; *at != '\0'; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    for (size_t i = 0; i < descriptor->attribute_count; i++) {
        if (descriptor->attributes[i].id == API_ATTR_TENSOR_UNIQUE_ID) {
            return name_of_tensor(code, recipe, *(const int64_t *)descriptor->attributes[i].data);
        }
    }
    return code_name(code, name);
}

// Returns the name of the last descriptor, which the caller has to finalize.
static const char *write_descriptors(Code *code, const Recipe *recipe, size_t start, size_t end,
                                     const char **names) {
    for (size_t d = start; d < end; d++) {
        const BackendDescriptor *descriptor = &recipe->backend.descriptors[d];
        const char *type = code_enum(code, "cudnnBackendDescriptorType_t", descriptor->type);
        names[d] = name_of(code, recipe, descriptor, type);
        code_line(code, "Descriptor %s = create(%s);", names[d], type);
        for (size_t i = 0; i < descriptor->attribute_count; i++) {
            write_attribute(code, names[d], &descriptor->attributes[i], names);
        }
        if (d + 1 < end) {
            code_line(code, "FINALIZE(%s);\n", names[d]);
        }
    }
    return names[end - 1];
}

static void prepare_finalize(Routine *routine, When other_engine) {
    (void)other_engine;
    size_t count = routine->recipe->backend.count;
    const char **names = ARENA_NEW(&routine->code.arena, const char *, count);
    routine->arguments = write_descriptors(&routine->code, routine->recipe, 0, count, names);
}

// `condition` says when the heuristics may choose the engine, and is NULL for never.
static void write_plan(Code *code, const Recipe *recipe, const char *name, const char *condition) {
    const BackendPlan *plan = &recipe->backend;
    const char **names = ARENA_NEW(&code->arena, const char *, plan->count);
    code_line(code, "static Descriptor %s(void) {", name);
    code_line(code, "static Descriptor plan;");
    code_line(code, "if (plan != NULL) {");
    code_line(code, "return plan;");
    code_line(code, "}");
    const char *graph = write_descriptors(code, recipe, 0, plan->graph_index + 1, names);
    code_line(code, "FINALIZE(%s);\n", graph);
    if (plan->engine_problem != NULL) {
        code_comment(code, "%s", plan->engine_problem);
        code_line(code, "plan = abandoned ? NULL : plan_by_heuristics(%s);", graph);
    } else {
        if (condition != NULL) {
            code_line(code, "trying = !abandoned && %s;", condition);
        }
        const char *last =
            write_descriptors(code, recipe, plan->graph_index + 1, plan->count, names);
        code_line(code, "FINALIZE(%s);", last);
        code_line(code, "plan = !abandoned ? %s : %s;", last,
                  condition != NULL
                      ? arena_printf(&code->arena, "trying ? plan_by_heuristics(%s) : NULL", graph)
                      : "NULL");
    }
    code_line(code, "trying = false;");
    code_line(code, "return plan;");
    code_line(code, "}\n");
}

static void prepare(Routine *routine, When other_engine) {
    Definitions *definitions = routine->definitions;
    const char *condition = routine_condition(routine, other_engine);
    uint64_t key = hash_slice(routine->recipe->backend.key, slice_of(condition));
    const char *name = map_get(&definitions->plan_by_key, key);
    if (name == NULL) {
        name = arena_printf(&definitions->arena, "plan_of_%s", routine->name);
        map_put(&definitions->plan_by_key, key, (void *)name);
        Code code = {0};
        write_plan(&code, routine->recipe, name, other_engine != WHEN_NEVER ? condition : NULL);
        definitions_add(definitions, text_slice(&code.text));
        code_free(&code);
    }
    code_line(&routine->code, "Descriptor plan = %s();", name);
}

static const char *workspace_bytes(Routine *routine, size_t buffer) {
    (void)routine;
    (void)buffer;
    return "workspace_size(plan)";
}

static void write_vectors(Code *code, const Recipe *recipe, bool of_strides) {
    Text vectors = {0};
    for (size_t i = 0; i < recipe->override_count; i++) {
        Integers numbers = of_strides ? recipe->overrides[i].strides : recipe->overrides[i].dims;
        text_add(&vectors, ", VECTOR(int64_t");
        for (size_t d = 0; d < numbers.count; d++) {
            text_printf(&vectors, ", %s", code_integer(code, numbers.items[d]));
        }
        text_add(&vectors, ")");
    }
    code_line(code,
              "SET(pack, CUDNN_ATTR_VARIANT_PACK_OVERRIDE_%s, CUDNN_TYPE_VOID_PTR, CxxVector, "
              "VECTOR(CxxVector%s));",
              of_strides ? "STRIDES" : "SHAPES", text_string(&vectors));
    text_free(&vectors);
}

static void write_overrides(Code *code, const Recipe *recipe) {
    Text uids = {0};
    for (size_t i = 0; i < recipe->override_count; i++) {
        text_printf(&uids, ", %s", code_integer(code, recipe->overrides[i].uid));
    }
    code_line(
        code,
        "SET(pack, CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS, CUDNN_TYPE_INT64, int64_t%s);",
        text_string(&uids));
    write_vectors(code, recipe, false);
    write_vectors(code, recipe, true);
    text_free(&uids);
}

static void write_pack(Routine *routine) {
    Code *code = &routine->code;
    const Recipe *recipe = routine->recipe;
    Text uids = {0};
    Text pointers = {0};
    for (size_t i = 0; i < recipe->pack_count; i++) {
        const PackEntry *entry = &recipe->pack[i];
        text_printf(&uids, ", %s", code_integer(code, entry->uid));
        text_printf(&pointers, ", %s",
                    entry->buffer != NO_INDEX   ? routine->buffers[entry->buffer].name
                    : entry->host_value != NULL ? code_scalar(code, entry->host_value)
                                                : "NULL");
    }
    code_line(code, "Descriptor pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);");
    if (recipe->pack_count > 0) {
        code_line(code,
                  "SET(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, int64_t%s);",
                  text_string(&uids));
        code_line(
            code,
            "SET(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, void *%s);",
            text_string(&pointers));
    }
    code_line(code,
              "SET(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, void *, %s);",
              routine->buffers[recipe->buffer_count - 1].name);
    if (recipe->override_count > 0) {
        write_overrides(code, recipe);
    }
    code_line(code, "FINALIZE(pack);");
    text_free(&uids);
    text_free(&pointers);
}

static bool fills_cuda_graph(const Routine *routine) {
    return (routine->recipe->function->flags & FUNCTION_USES_CUDA_GRAPH) != 0;
}

// A call that updates a CUDA graph needs one that has been populated.
static void bind(Routine *routine) {
    Code *code = &routine->code;
    write_pack(routine);
    routine->arguments = arena_printf(&code->arena, "%s, plan, pack%s",
                                      recipe_takes_handle(routine->recipe) ? "handle" : "NULL",
                                      fills_cuda_graph(routine) ? ", graph" : "");
    if (fills_cuda_graph(routine)) {
        code_line(code, "cudaGraph_t graph = NULL;");
        code_line(code, "CUDA(cudaGraphCreate(&graph, 0));");
    }
    if ((routine->recipe->function->flags & FUNCTION_UPDATES_CUDA_GRAPH) != 0) {
        code_line(code, "CUDNN(cudnnBackendPopulateCudaGraph(%s));", routine->arguments);
    }
}

static void finish(Routine *routine) {
    if (fills_cuda_graph(routine)) {
        code_line(&routine->code, "CUDA(cudaGraphDestroy(graph));");
    }
    code_line(&routine->code, "CUDNN(cudnnBackendDestroyDescriptor(pack));");
}

const RoutineKind graph_routine = {prepare, workspace_bytes, bind, finish};
const RoutineKind finalize_routine = {.prepare = prepare_finalize};
