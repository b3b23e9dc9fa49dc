#include "model/computation/describe_fusion.h"

#include "model/computation/graph_order.h"
#include "model/computation/node_kind.h"
#include "model/patterns/pointwise_operand.h"

// A longer list gives each kind of operation once, with its count.
enum { MOST_IN_ORDER = 10 };

typedef enum { PLACE_BESIDE, PLACE_BEFORE, PLACE_AFTER, PLACE_MAIN } FusedPlace;

typedef struct {
    const char *name, *words;
} NormKind;

static const NormKind *norm_kind(const GraphNode *node) {
    static const NormKind kinds[] = {
        [API_LAYER_NORM] = {"layer", "layer norm"},
        [API_INSTANCE_NORM] = {"instance", "instance norm"},
        [API_BATCH_NORM] = {"batch", "batch norm"},
        [API_GROUP_NORM] = {"group", "group norm"},
        [API_RMS_NORM] = {"rms", "RMS norm"},
        [API_ADA_LAYER_NORM] = {"adaptive_layer", "adaptive layer norm"},
    };
    const GraphValue *mode = graph_value(node, API_ATTR_OPERATION_NORM_FWD_MODE);
    mode = mode != NULL ? mode : graph_value(node, API_ATTR_OPERATION_NORM_BWD_MODE);
    return mode != NULL && (uint64_t)mode->integer < COUNT_OF(kinds) ? &kinds[mode->integer] : NULL;
}

void describe_norm(Description *description, const Graph *graph, const GraphNode *node) {
    const GraphValue *uid = graph_value(node, API_ATTR_OPERATION_NORM_FWD_EPSILON_DESC);
    const GraphTensor *epsilon = uid != NULL && uid->integers.count == 1
                                     ? graph_tensor(graph, uid->integers.items[0])
                                     : NULL;
    const NormKind *kind = norm_kind(node);
    const GraphValue *phase = graph_value(node, API_ATTR_OPERATION_NORM_FWD_PHASE);
    if (kind != NULL) {
        description->problem.norm = kind->name;
        description_add(description, "%s", kind->words);
    }
    if (phase != NULL) {
        description_add(description, "%s",
                        phase->integer == API_NORM_FWD_TRAINING ? "training" : "inference");
    }
    if (epsilon != NULL && epsilon->has_value) {
        description_add(description, "epsilon %g", epsilon->value);
    }
}

static const char *words_of_node(const Wiring *wiring, const GraphNode *node, Arena *arena) {
    PointwiseOperand operand = pointwise_operand(wiring, node);
    const NormKind *norm = norm_kind(node);
    if (operand.wire != NULL) {
        const Wire *output = wiring_output(wiring, node);
        bool is_whole = integers_same(operand.wire->tensor->shape.dims, output->tensor->shape.dims);
        bool adds = node_pointwise_mode(node) == API_POINTWISE_ADD;
        if (operand.wire->tensor->has_value) {
            return arena_printf(arena, "%s %g", adds ? "add" : "scale by",
                                operand.wire->tensor->value);
        }
        return is_whole || (adds && wire_is_scalar(operand.wire)) ? "add" : operand.name;
    }
    if (reduction_name(node) != NULL) {
        return reduction_name(node);
    }
    if (norm != NULL) {
        bool is_backward = node_is(node, API_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR);
        return arena_printf(arena, "%s%s", norm->words, is_backward ? " gradient" : "");
    }
    if (node_pointwise_mode(node) == API_POINTWISE_IDENTITY) {
        const Wire *input = wiring_input(wiring, node);
        const Wire *output = wiring_output(wiring, node);
        bool converts = input != NULL && output != NULL &&
                        input->tensor->shape.type != output->tensor->shape.type;
        return converts ? "type conversion" : "identity";
    }
    Slice kind = slice_without_suffix(slice_of(graph_node_kind(node, arena)), "_fwd");
    Slice stem = slice_without_suffix(kind, "_bwd");
    char *words = (char *)arena_printf(arena, "%.*s%s", SLICE_ARGS(stem),
                                       stem.size < kind.size ? " gradient" : "");
    for (char *at = strchr(words, '_'); at != NULL; at = strchr(at, '_')) {
        *at = ' ';
    }
    return words;
}

// Gives `place` to the operations that make this node's inputs, or that read its outputs.
static void spread(const Wiring *wiring, const GraphNode *node, FusedPlace place,
                   FusedPlace *places) {
    const GraphNode *nodes = wiring->graph->nodes;
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        Integers uids = node->values[i].integers;
        bool follows = attribute_holds_tensors(attribute) &&
                       (attribute->role == ROLE_OUTPUT) == (place == PLACE_AFTER);
        for (size_t k = 0; follows && k < uids.count; k++) {
            const Wire *wire = wiring_find(wiring, uids.items[k]);
            const Reader maker = {wire->maker, NULL};
            for (const Reader *next = place == PLACE_AFTER ? wire->readers : &maker;
                 next != NULL && next->node != NULL; next = next->next) {
                FusedPlace *own = &places[next->node - nodes];
                *own = *own == PLACE_BESIDE ? place : *own;
            }
        }
    }
}

static void find_places(const Wiring *wiring, const GraphOrder *order, FusedPlace *places) {
    for (size_t i = 0; i < order->node_count; i++) {
        FusedPlace own = places[order->nodes[i] - wiring->graph->nodes];
        if (own == PLACE_MAIN || own == PLACE_AFTER) {
            spread(wiring, order->nodes[i], PLACE_AFTER, places);
        }
    }
    for (size_t i = order->node_count; i-- > 0;) {
        FusedPlace own = places[order->nodes[i] - wiring->graph->nodes];
        if (own == PLACE_MAIN || own == PLACE_BEFORE) {
            spread(wiring, order->nodes[i], PLACE_BEFORE, places);
        }
    }
}

static void add_list(Description *description, const char *heading, const char **words,
                     size_t count) {
    description_add(description, "%s", heading);
    for (size_t i = 0; i < count; i++) {
        size_t times = 1;
        for (size_t k = i + 1; count > MOST_IN_ORDER && words[i] != NULL && k < count; k++) {
            if (words[k] != NULL && strcmp(words[i], words[k]) == 0) {
                words[k] = NULL;
                times++;
            }
        }
        if (words[i] != NULL) {
            text_printf(&description->parameters, "%s%s", i > 0 ? " + " : "", words[i]);
        }
        if (times > 1) {
            text_printf(&description->parameters, " (%zu times)", times);
        }
    }
}

void describe_fusion(Description *description, const Graph *graph, const GraphNode *main) {
    static const struct {
        FusedPlace place;
        const char *heading;
    } lists[] = {
        {PLACE_BEFORE, "before it: "}, {PLACE_AFTER, "after it: "}, {PLACE_BESIDE, "beside it: "}};
    Wiring wiring = wiring_of(graph);
    Arena *scratch = &wiring.arena;
    GraphOrder order = graph_order_of(graph, scratch);
    FusedPlace *places = ARENA_NEW(scratch, FusedPlace, graph->node_count);
    const char **words = ARENA_NEW(scratch, const char *, graph->node_count);
    if (main != NULL) {
        places[main - graph->nodes] = PLACE_MAIN;
        find_places(&wiring, &order, places);
    }
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        size_t count = 0;
        for (size_t i = 0; i < order.node_count; i++) {
            if (places[order.nodes[i] - graph->nodes] == lists[list].place) {
                words[count++] = words_of_node(&wiring, order.nodes[i], scratch);
            }
        }
        if (count > 0) {
            add_list(description, main != NULL ? lists[list].heading : "", words, count);
        }
    }
    graph_order_free(&order);
    wiring_free(&wiring);
}
