#include "model/graph/graph.h"

#include <float.h>
#include <math.h>

GraphTensor *graph_tensor(const Graph *graph, int64_t uid) {
    for (size_t i = 0; i < graph->tensor_count; i++) {
        if (graph->tensors[i]->uid == uid) {
            return graph->tensors[i];
        }
    }
    return NULL;
}

const GraphValue *graph_value(const GraphNode *node, int attribute_id) {
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        if (node->row->attributes[i].id == attribute_id && node->values[i].present) {
            return &node->values[i];
        }
    }
    return NULL;
}

GraphValue graph_value_or_zero(const GraphNode *node, int attribute_id) {
    const GraphValue *value = graph_value(node, attribute_id);
    return value != NULL ? *value : (GraphValue){0};
}

const GraphTensor *graph_node_tensor(const Graph *graph, const GraphNode *node, int attribute_id) {
    const GraphValue *value = graph_value(node, attribute_id);
    return value != NULL && value->integers.count > 0
               ? graph_tensor(graph, value->integers.items[0])
               : NULL;
}

bool graph_node_accumulates(const GraphNode *node) {
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        const GraphValue *value = &node->values[i];
        if (attribute->id == node->row->accumulates_by && value->present) {
            return attribute->kind == ATTRIBUTE_REAL ? value->real != 0 : value->integer >= 0;
        }
    }
    return false;
}

bool graph_sums_atomically(const Graph *graph) {
    size_t products = 0;
    unsigned flags = 0;
    for (size_t n = 0; n < graph->node_count; n++) {
        unsigned own = graph->nodes[n].row != NULL ? graph->nodes[n].row->flags : 0;
        products += (own & OPERATION_PRODUCT) != 0;
        flags |= own;
    }
    // More than two products are attention's backward pass, which adds up dQ with atomics.
    return (flags & OPERATION_ATOMIC) || products > 2 ||
           (products == 1 && (flags & OPERATION_ATOMIC_FUSED));
}

GraphNode *graph_add_node(Graph *graph, Arena *arena, Slice logged_type, Error *error) {
    if (graph->node_count == GRAPH_NODE_LIMIT) {
        error_format(error, "its graph has more than %d operations", GRAPH_NODE_LIMIT);
        return NULL;
    }
    if (graph->nodes == NULL) {
        graph->nodes = ARENA_NEW(arena, GraphNode, GRAPH_NODE_LIMIT);
    }
    GraphNode *node = &graph->nodes[graph->node_count++];
    node->logged_type = arena_copy(arena, logged_type);
    node->row = api_operation(logged_type);
    node->values = ARENA_NEW(arena, GraphValue, node->row != NULL ? node->row->attribute_count : 0);
    return node;
}

GraphTensor *graph_add_tensor(Graph *graph, Arena *arena, GraphTensor tensor, Error *error) {
    GraphTensor *earlier = graph_tensor(graph, tensor.uid);
    if (earlier != NULL) {
        return earlier;
    }
    if (graph->tensor_count == GRAPH_TENSOR_LIMIT) {
        error_format(error, "its graph has more than %d tensors", GRAPH_TENSOR_LIMIT);
        return NULL;
    }
    if (graph->tensors == NULL) {
        graph->tensors = ARENA_NEW(arena, GraphTensor *, GRAPH_TENSOR_LIMIT);
    }
    GraphTensor *added = ARENA_NEW(arena, GraphTensor, 1);
    *added = tensor;
    return graph->tensors[graph->tensor_count++] = added;
}

void engine_read(const Field *parent, Arena *arena, Engine *engine) {
    if (!field_integer(field_child(parent, "engine_id"), &engine->index) || engine->index < 0) {
        return;
    }
    engine->known = true;
    field_integer(field_child(parent, "target_sm_count"), &engine->sm_count);
    engine->knob_count = 0;
    FOR_EACH_FIELD (field, field_child(parent, "knobDesc")) {
        Knob knob = {arena_copy(arena, field->name), -1};
        if (field_integer(field, &knob.value) && engine->knob_count < GRAPH_KNOB_LIMIT) {
            engine->knobs[engine->knob_count++] = knob;
        }
    }
    const Field *notes = field_child(parent, "numericalNotes");
    if (notes != NULL) {
        int64_t noted = 0;
        field_integer(field_child(notes, "CUDNN_NUMERICAL_NOTE_TENSOR_CORE"), &noted);
        engine->tensor_cores = noted ? TENSOR_CORES_YES : TENSOR_CORES_NO;
        engine->nondeterministic =
            field_child(notes, "CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC") != NULL;
    }
}

static bool is_same_node(const GraphNode *a, const GraphNode *b) {
    if (a->row == NULL || a->row != b->row) {
        return false;
    }
    for (size_t i = 0; i < a->row->attribute_count; i++) {
        const GraphValue *first = &a->values[i];
        const GraphValue *second = &b->values[i];
        if (a->row->attributes[i].kind == ATTRIBUTE_TENSOR && first->present && second->present &&
            first->integers.items[0] != second->integers.items[0]) {
            return false;
        }
    }
    return true;
}

static void add_tree_only_values(const GraphNode *node, const GraphNode *tree_node) {
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        if (attribute->json == NULL && !attribute_holds_tensors(attribute)) {
            node->values[i] = tree_node->values[i];
        }
    }
}

// The JSON has more digits of a by-value tensor, but for adaptive layer norms it has rubbish.
static void correct_values(Graph *graph, const Graph *tree) {
    for (size_t i = 0; i < tree->tensor_count; i++) {
        const GraphTensor *printed = tree->tensors[i];
        GraphTensor *tensor = printed->has_value ? graph_tensor(graph, printed->uid) : NULL;
        if (tensor != NULL && (!tensor->has_value || fabs(tensor->value - printed->value) >
                                                         1e-5 * fabs(printed->value))) {
            tensor->has_value = graph->json_values_wrong = true;
            tensor->value = printed->value;
        }
    }
}

// The tree has two things that the JSON lacks: a few attributes, such as NaN propagation, and the
// order in which the program gave the operations. The JSON sorts them.
static void merge_tree(Graph *graph, const Graph *tree) {
    correct_values(graph, tree);
    size_t placed = 0;
    for (size_t t = 0; t < tree->node_count; t++) {
        size_t n = placed;
        while (n < graph->node_count && !is_same_node(&graph->nodes[n], &tree->nodes[t])) {
            n++;
        }
        if (n < graph->node_count) {
            GraphNode node = graph->nodes[n];
            memmove(&graph->nodes[placed + 1], &graph->nodes[placed], (n - placed) * sizeof node);
            graph->nodes[placed++] = node;
            add_tree_only_values(&node, &tree->nodes[t]);
        }
    }
}

// "No limit" is the largest float or double, and printing rounds it to something else.
static void restore_limits(const Graph *graph) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            double *real = &node->values[i].real;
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

bool graph_read_from(const Call *call, const Field *tree_field, const Field *engine, Arena *arena,
                     Graph *graph, Error *error) {
    *graph = (Graph){0};
    const CallPart *internal = call_last_part(call, PART_NESTED, "ExecuteInternal");
    engine_read(&call_parse_part(call, internal, arena)->root, arena, &graph->engine);
    engine_read(engine, arena, &graph->engine);

    Graph tree = {0};
    bool tree_read = graph_read_tree(tree_field, arena, &tree, error);
    Slice json = call_graph_json(call, arena);

    if (json.size > 0) {
        if (!graph_read_json(json, arena, graph, error)) {
            return false;
        }
        merge_tree(graph, &tree);
    } else if (call->parts.items[0].cut && field_child(engine, "behaviorNotes") == NULL) {
        return FAIL(error, "its record is cut inside the graph, and no whole JSON record follows");
    } else if (fields_check(call_parse_arguments(call, arena), error) && tree_read) {
        tree.engine = graph->engine;
        *graph = tree;
        add_reordering(graph, field_child(engine, "behaviorNotes"));
    } else {
        return false;
    }
    restore_limits(graph);
    return true;
}

bool graph_read(const Call *call, Arena *arena, Graph *graph, Error *error) {
    const Field *engine =
        field_at(&call_parse_arguments(call, arena)->root, "executionPlan.engcfg.engine");
    return graph_read_from(call, field_child(engine, "opGraph"), engine, arena, graph, error);
}
