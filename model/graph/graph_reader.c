#include "model/graph/graph_reader.h"

#include <float.h>
#include <math.h>

#include "model/graph/graph_builder.h"
#include "model/graph/graph_json.h"

bool graph_nodes_correspond(const GraphNode *a, const GraphNode *b) {
    if (a->row == NULL || a->row != b->row) {
        return false;
    }
    bool shares_output = false;
    for (size_t i = 0; i < a->row->attribute_count; i++) {
        const GraphValue *first = &a->values[i];
        const GraphValue *second = &b->values[i];
        if (a->row->attributes[i].kind != ATTRIBUTE_TENSOR || !first->present || !second->present) {
            continue;
        }
        if (first->integers.items[0] != second->integers.items[0]) {
            return false;
        }
        shares_output |= a->row->attributes[i].role == ROLE_OUTPUT;
    }
    // For some pointwise modes, such as LOGICAL_AND, the tree prints no tensors.
    const GraphValue *mode = graph_value(a, API_ATTR_POINTWISE_MODE);
    const GraphValue *other_mode = graph_value(b, API_ATTR_POINTWISE_MODE);
    return shares_output || mode == NULL || other_mode == NULL ||
           mode->integer == other_mode->integer;
}

static void copy_unknown(const UnknownAttribute **to, const UnknownAttribute *from, Arena *arena) {
    for (; from != NULL; from = from->next) {
        unknown_attribute_add(to, arena, slice_of(from->name), slice_of(from->value), false);
    }
}

static void merge_node(GraphNode *node, const GraphNode *tree_node, Arena *arena) {
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        if (attribute->json == NULL && !attribute_holds_tensors(attribute)) {
            node->values[i] = tree_node->values[i];
            node->values[i].integers = integers_copy(tree_node->values[i].integers, arena);
        }
    }
    copy_unknown(&node->unknown, tree_node->unknown, arena);
}

static void merge_tensor(Graph *graph, const GraphTensor *printed, Arena *arena) {
    GraphTensor *tensor =
        printed->has_value || printed->unknown != NULL ? graph_tensor(graph, printed->uid) : NULL;
    if (tensor == NULL) {
        return;
    }
    // The JSON has more digits of a by-value tensor, but for adaptive layer norms it has rubbish.
    if (printed->has_value && !tensor->is_constant &&
        (!tensor->has_value ||
         fabs(tensor->value - printed->value) > 1e-5 * fabs(printed->value))) {
        tensor->has_value = graph->json_values_wrong = true;
        tensor->value = printed->value;
    }
    copy_unknown(&tensor->unknown, printed->unknown, arena);
}

// The tree has two things that the JSON lacks: a few attributes, such as NaN propagation, and the
// order in which the program gave the operations. The JSON sorts them.
static void merge_tree(Graph *graph, const Graph *tree, Arena *arena) {
    copy_unknown(&graph->unknown, tree->unknown, arena);
    for (size_t i = 0; i < tree->tensor_count; i++) {
        merge_tensor(graph, tree->tensors[i], arena);
    }
    size_t placed = 0;
    for (size_t t = 0; t < tree->node_count; t++) {
        size_t n = placed;
        while (n < graph->node_count &&
               !graph_nodes_correspond(&graph->nodes[n], &tree->nodes[t])) {
            n++;
        }
        if (n < graph->node_count) {
            GraphNode node = graph->nodes[n];
            merge_node(&node, &tree->nodes[t], arena);
            memmove(&graph->nodes[placed + 1], &graph->nodes[placed], (n - placed) * sizeof node);
            graph->nodes[placed++] = node;
        }
    }
}

// "No limit" is the largest float or double, and printing rounds it to something else.
static void restore_limits(const Graph *graph) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            double *real = &node->values[i].real;
            if (fabs(*real) < FLT_MAX / 2) {
                continue;
            }
            if (fabs(fabs(*real) / FLT_MAX - 1) < 2e-6) {
                *real = copysign(FLT_MAX, *real);
            } else if (fabs(fabs(*real) / DBL_MAX - 1) < 2e-6) {
                *real = copysign(DBL_MAX, *real);
            }
        }
    }
}

// The tree leaves out how a tensor is reordered, but an engine that needs it says so.
static void add_reordering(const Graph *graph, const Field *notes) {
    bool filter = field_child(notes, "CUDNN_BEHAVIOR_NOTE_REQUIRES_FILTER_INT8x32_REORDER") != NULL;
    for (size_t n = 0; filter && n < graph->node_count; n++) {
        const GraphValue *uid =
            graph_value(&graph->nodes[n], API_ATTR_OPERATION_CONVOLUTION_FORWARD_W);
        if (uid != NULL) {
            graph_tensor(graph, uid->integers.items[0])->reordering = API_TENSOR_REORDERING_INT8x32;
        }
    }
}

static bool has_unreadable_line(const Field *block, size_t depth) {
    FOR_EACH_FIELD (field, block) {
        if (field->kind == FIELD_TEXT || depth > FIELD_DEPTH_LIMIT / 2 ||
            has_unreadable_line(field, depth + 1)) {
            return true;
        }
    }
    return false;
}

static bool read_from_json(Slice json, const Field *tree, Arena *arena, Arena *scratch,
                           Graph *graph, Error *error) {
    if (!graph_read_json(json, arena, graph, error)) {
        return false;
    }
    // The tree is often cut. The part before the cut still counts.
    Graph outline = {0};
    Error ignored;
    graph_read_tree(tree, TREE_OUTLINE, scratch, &outline, &ignored);
    merge_tree(graph, &outline, arena);
    return true;
}

static bool read_from_tree(const Call *call, const Field *tree, const Field *engine, Arena *arena,
                           Arena *scratch, Graph *graph, Error *error) {
    const Field *notes = field_child(engine, "behaviorNotes");
    if (call->parts.items[0].cut && notes == NULL) {
        return FAIL(error, "its record is cut inside the graph, and no whole JSON record follows");
    }
    // The record is parsed again only to say what is wrong with it.
    bool is_suspect = tree == NULL || has_unreadable_line(engine != NULL ? engine : tree, 0);
    if ((is_suspect && !fields_check(call_parse_arguments(call, scratch), error)) ||
        !graph_read_tree(tree, TREE_WHOLE, arena, graph, error)) {
        *graph = (Graph){.engine = graph->engine};
        return false;
    }
    add_reordering(graph, notes);
    return true;
}

bool graph_read_from(const Call *call, const Field *tree, const Field *engine, Arena *arena,
                     Graph *graph, Error *error) {
    *graph = (Graph){0};
    Arena scratch = {0};
    const CallPart *internal = call_last_holding(call, HOLDS_EXECUTED_ENGINE);
    engine_read(&call_parse_part(call, internal, &scratch)->root, arena, &graph->engine);
    engine_read(engine, arena, &graph->engine);

    Slice json = call_graph_json(call, &scratch);
    bool read = json.size > 0 ? read_from_json(json, tree, arena, &scratch, graph, error)
                              : read_from_tree(call, tree, engine, arena, &scratch, graph, error);
    arena_free(&scratch);
    graph->version = call->version;
    restore_limits(graph);
    return read;
}
