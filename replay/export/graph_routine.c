// The body of a routine that makes a call of the graph API, and the function that builds its plan.
#include <ctype.h>
#include <inttypes.h>

#include "replay/export/routine.h"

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
    code_line(code, "SET(%s, %s, %s, %s%s);", descriptor, name, type,
              attribute->type == API_TYPE_BACKEND_DESCRIPTOR
                  ? "Descriptor"
                  : api_attribute_item_type(attribute->type),
              text_string(&items));
    text_free(&items);
}

// "tensor_120", "operation_matmul", "enginecfg"
static const char *name_of(Code *code, const BackendDescriptor *descriptor, const char *type) {
    Slice middle =
        slice_without_suffix(slice_without_prefix(slice_of(type), "CUDNN_BACKEND_"), "_DESCRIPTOR");
    char *name = (char *)arena_copy(&code->arena, middle);
    for (char *at = name; *at != '\0'; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    for (size_t i = 0; i < descriptor->attribute_count; i++) {
        if (descriptor->attributes[i].id == API_ATTR_TENSOR_UNIQUE_ID) {
            return code_name(code, arena_printf(&code->arena, "tensor %" PRId64,
                                                *(const int64_t *)descriptor->attributes[i].data));
        }
    }
    return code_name(code, name);
}

// Leaves the last one to be finalized, and gives its name.
static const char *write_descriptors(Code *code, const BackendPlan *plan, size_t start, size_t end,
                                     const char **names) {
    for (size_t d = start; d < end; d++) {
        const BackendDescriptor *descriptor = &plan->descriptors[d];
        const char *type = code_enum(code, "cudnnBackendDescriptorType_t", descriptor->type);
        names[d] = name_of(code, descriptor, type);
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

void routine_write_finalize(Routine *routine) {
    const BackendPlan *plan = &routine->recipe->backend;
    const char **names = ARENA_NEW(&routine->code.arena, const char *, plan->count);
    routine_make_call(routine, write_descriptors(&routine->code, plan, 0, plan->count, names));
}

// Another engine would not be the call that failed.
static const char *other_engine_condition(Routine *routine) {
    return routine->recipe->backend.engine_problem != NULL ? "true"
           : routine->step->logged->failed                 ? NULL
                                                           : routine_adapting_condition(routine);
}

static void write_plan(Code *code, const BackendPlan *plan, const char *name,
                       const char *condition) {
    const char **names = ARENA_NEW(&code->arena, const char *, plan->count);
    code_line(code, "static Descriptor %s(void) {", name);
    code_line(code, "static Descriptor plan;");
    code_line(code, "if (plan != NULL) {");
    code_line(code, "return plan;");
    code_line(code, "}");
    const char *graph = write_descriptors(code, plan, 0, plan->graph_index + 1, names);
    code_line(code, "FINALIZE(%s);\n", graph);
    if (plan->engine_problem != NULL) {
        code_comment(code, "%s", plan->engine_problem);
        code_line(code, "plan = abandoned ? NULL : plan_by_heuristics(%s);", graph);
    } else {
        if (condition != NULL) {
            code_line(code, "trying = !abandoned && %s;", condition);
        }
        const char *last = write_descriptors(code, plan, plan->graph_index + 1, plan->count, names);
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

static const char *plan_function(Routine *routine) {
    Definitions *definitions = routine->definitions;
    const char *condition = other_engine_condition(routine);
    uint64_t key =
        hash_slice(routine->recipe->backend.key, slice_of(condition != NULL ? condition : ""));
    const char *name = map_get(&definitions->plan_by_key, key);
    if (name == NULL) {
        name = arena_printf(&definitions->plans.arena, "plan_of_%s", routine->name);
        map_put(&definitions->plan_by_key, key, (void *)name);
        Code code = {0};
        write_plan(&code, &routine->recipe->backend, name, condition);
        text_append(&definitions->plans.text, text_slice(&code.text));
        code_free(&code);
    }
    return name;
}

static void write_workspace(Routine *routine) {
    Code *code = &routine->code;
    const Placement *workspace = &routine->placements.items[routine->placements.count - 1];
    uint64_t offset = workspace->address % EXPORTED_ALIGNMENT;
    const char *condition = other_engine_condition(routine);
    if (!workspace->is_null) {
        const char *shift = offset > 0 ? arena_printf(&code->arena, " + %" PRIu64, offset) : "";
        code_line(code, "void *workspace = device_memory(1, workspace_size(plan)%s)%s;", shift,
                  shift);
        return;
    }
    code_line(code, "void *workspace = NULL;");
    if (condition != NULL) {
        code_line(code, "if (%s) {", condition);
        code_line(code, "grow(1, &workspace, &(size_t){0}, workspace_size(plan));");
        code_line(code, "}");
    }
}

static void write_pack(Routine *routine) {
    Code *code = &routine->code;
    const Recipe *recipe = routine->recipe;
    Text uids = {0};
    Text pointers = {0};
    for (const PackEntry *entry = recipe->pack; entry < recipe->pack + recipe->pack_count;
         entry++) {
        text_printf(&uids, ", %s", code_integer(code, entry->uid));
        text_printf(&pointers, ", %s",
                    entry->buffer != NO_INDEX   ? routine->buffers.items[entry->buffer]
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
    code_line(
        code,
        "SET(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, void *, workspace);");
    code_line(code, "FINALIZE(pack);");
    text_free(&uids);
    text_free(&pointers);
}

// The program's own launch of the CUDA graph is not in the log, but it is what the call is for.
static void write_cuda_graph_call(Routine *routine, const char *arguments) {
    Code *code = &routine->code;
    arguments = arena_printf(&code->arena, "%s, graph", arguments);
    code_line(code, "cudaGraph_t graph = NULL;");
    code_line(code, "CUDA(cudaGraphCreate(&graph, 0));");
    if (strcmp(routine->recipe->function->name, "cudnnBackendPopulateCudaGraph") != 0) {
        code_line(code, "CUDNN(cudnnBackendPopulateCudaGraph(%s));", arguments);
    }
    routine_make_call(routine, arguments);
    code_line(code, "if (status == CUDNN_STATUS_SUCCESS) {");
    code_line(code, "launch_graph(graph);");
    code_line(code, "}");
    code_line(code, "CUDA(cudaGraphDestroy(graph));");
}

void routine_write_graph_call(Routine *routine) {
    Code *code = &routine->code;
    const char *arguments =
        recipe_takes_handle(routine->recipe) ? "handle, plan, pack" : "NULL, plan, pack";
    code_line(code, "Descriptor plan = %s();", plan_function(routine));
    routine_place_buffers(routine);
    write_workspace(routine);
    routine_fill_buffers(routine);
    write_pack(routine);
    if (strcmp(routine->recipe->function->name, "cudnnBackendExecute") == 0) {
        routine_make_call(routine, arguments);
    } else {
        write_cuda_graph_call(routine, arguments);
    }
    code_line(code, "CUDNN(cudnnBackendDestroyDescriptor(pack));");
}
