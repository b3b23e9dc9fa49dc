#include "model/computation/describe_graph.h"

#include "model/computation/describe_attention.h"
#include "model/computation/describe_fusion.h"
#include "model/computation/node_kind.h"

static void add_operands(Description *description, const Graph *graph) {
    Map seen = {0};
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            for (size_t k = 0;
                 attribute_holds_tensors(attribute) && k < node->values[i].integers.count; k++) {
                GraphTensor *tensor = graph_tensor(graph, node->values[i].integers.items[k]);
                if (tensor->is_virtual || tensor->by_value ||
                    map_get(&seen, (uintptr_t)tensor) != NULL) {
                    continue;
                }
                map_put(&seen, (uintptr_t)tensor, tensor);
                const char *name = arena_lowercase(
                    description->arena, slice_of(attribute->json != NULL ? attribute->json : "t"));
                description_add_tensor(description, slice_without_suffix(slice_of(name), "desc"),
                                       tensor);
            }
        }
    }
    map_free(&seen);
}

// The operation that a graph is named after: its first convolution or matmul, or else its first
// operation that is not pointwise.
static const GraphNode *main_node(const Graph *graph) {
    const GraphNode *main = NULL;
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        if (node->row != NULL && ((node->row->flags & OPERATION_CONVOLUTION) != 0 ||
                                  node->row->type == API_BACKEND_OPERATION_MATMUL_DESCRIPTOR)) {
            return node;
        }
        main = main == NULL && !graph_node_is_pointwise(node) ? node : main;
    }
    return main;
}

static void note_product(Problem *problem, const GraphNode *main) {
    const GraphValue *compute_type = graph_value(main, API_ATTR_MATMUL_COMP_TYPE);
    problem->multiplies = (main->row->flags & OPERATION_PRODUCT) != 0;
    problem->computes_in_half = compute_type != NULL && compute_type->integer == API_DATA_HALF;
}

static bool is_operand(const GraphTensor *tensor) {
    return tensor != NULL && !tensor->is_virtual && !tensor->by_value;
}

// The tensors with a role come first, in the order of the roles.
static void add_attention_operands(Description *description, const CallValues *values) {
    const Graph *graph = values->graph;
    for (AttentionTensor role = 0; role < ATTENTION_TENSORS; role++) {
        const char *name = attention_tensor_name(role);
        for (size_t t = 0; values->attention->has[role] && t < graph->tensor_count; t++) {
            if (values->tensor_names[t] == name && is_operand(graph->tensors[t])) {
                description_add_tensor(description, slice_of(name), graph->tensors[t]);
            }
        }
    }
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const GraphTensor *tensor = graph->tensors[t];
        if (values->tensor_names[t] == NULL && is_operand(tensor)) {
            const char *name = call_values_tensor_name(values, tensor->uid, description->arena);
            description_add_tensor(description, slice_of(name), tensor);
        }
    }
}

Problem describe_graph(const CallValues *values, const Convolution *convolution, Arena *arena) {
    const Graph *graph = values->graph;
    if (graph == NULL) {
        return (Problem){.kind = "unknown_graph", .parameters = values->unreadable};
    }
    Description description = {.arena = arena};
    const GraphNode *main = main_node(graph);
    bool is_known = main != NULL && main->row != NULL;
    if (is_known) {
        note_product(&description.problem, main);
    }
    if (values->attention != NULL) {
        const AttentionSettings *settings = &values->attention->settings;
        add_attention_operands(&description, values);
        describe_attention(&description, settings);
        return description_finish(&description, settings->is_backward ? "attention_backward"
                                                                      : "attention_forward");
    }
    if (is_known && convolution != NULL && convolution->is_whole_call) {
        description_add_convolution(&description, convolution);
        return description_finish(&description, convolution->has_bias ? "fused_convolution_forward"
                                                                      : main->row->kind);
    }
    add_operands(&description, graph);
    if (is_known) {
        describe_norm(&description, graph, main);
        if (convolution != NULL && (main->row->flags & OPERATION_CONVOLUTION) != 0) {
            description_add_convolution_parameters(&description, convolution);
        }
    }
    if (graph->node_count > 1 || main == NULL) {
        describe_fusion(&description, graph, main);
    }
    if (main == NULL) {
        return description_finish(&description, "pointwise");
    }
    return description_finish(&description,
                              arena_printf(arena, "%s%s", graph->node_count > 1 ? "fused_" : "",
                                           graph_node_kind(main, arena)));
}
