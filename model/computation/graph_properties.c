#include "model/computation/graph_properties.h"

#include "model/computation/graph_order.h"
#include "model/computation/node_kind.h"

enum {
    PLACE_OF_GRAPH = 1 << 20,
    PLACE_OF_NODES = 2 << 20,
    PLACE_OF_TENSORS = 3 << 20,
    PLACE_OF_ENGINE = 4 << 20
};

typedef struct {
    const CallValues *values;
    PropertyVisitor *visitor;
    GraphOrder order;
    PropertyScope shape, setting;
} Walk;

// A seed and an offset are data, as the contents of a tensor are.
static bool holds_random_state(const ApiAttribute *attribute) {
    return attribute->id == API_ATTR_OPERATION_RNG_SEED ||
           attribute->id == API_ATTR_OPERATION_RNG_OFFSET_DESC ||
           attribute->id == API_ATTR_OPERATION_SDPA_FWD_DROPOUT_SEED_DESC ||
           attribute->id == API_ATTR_OPERATION_SDPA_FWD_DROPOUT_OFFSET_DESC ||
           attribute->id == API_ATTR_OPERATION_SDPA_BWD_DROPOUT_SEED_DESC ||
           attribute->id == API_ATTR_OPERATION_SDPA_BWD_DROPOUT_OFFSET_DESC;
}

static bool is_random_state(const Graph *graph, const GraphTensor *tensor) {
    for (const GraphNode *node = graph->nodes;
         tensor->shape.type->id == API_DATA_INT64 && node < graph->nodes + graph->node_count;
         node++) {
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            Integers uids = node->values[i].integers;
            if (holds_random_state(&node->row->attributes[i]) && uids.count > 0 &&
                uids.items[0] == tensor->uid) {
                return true;
            }
        }
    }
    return false;
}

static PropertyValue yes_or_no(bool flag) {
    return value_of_text(slice_of(flag ? "yes" : "no"));
}

// The value is the tensors' places in the order, and is shown as their names.
static void visit_wiring(const Walk *walk, uint64_t owner_place, Slice name, Integers uids) {
    PropertyVisitor *visitor = walk->visitor;
    Property property = {walk->setting, hash_slice(owner_place, name), .name = name};
    Text names = {0};
    for (size_t k = 0; k < uids.count; k++) {
        property.hash = hash_number(property.hash, graph_order_index(&walk->order, uids.items[k]));
        if (visitor->wants_owners) {
            text_separate(&names, ", ");
            text_add(&names, call_values_tensor_name(walk->values, uids.items[k], visitor->arena));
        }
    }
    property.value = value_of_text(uids.count > 0 ? text_slice(&names) : slice_of("none"));
    visitor->on_property(visitor->context, &property);
    text_free(&names);
}

// A condition counts only where both calls have it. So that an attribute which only one of them has
// counts too, all of an owner's unknown attributes are one property.
static void visit_unknown(PropertyVisitor *visitor, PropertyScope scope, uint64_t place,
                          const UnknownAttribute *list) {
    Text text = {0};
    for (const UnknownAttribute *attribute = list; attribute != NULL; attribute = attribute->next) {
        text_separate(&text, ", ");
        text_printf(&text, "%s=%s", attribute->name, attribute->value);
    }
    property_visit(visitor, scope, place, "unknown attributes",
                   value_of_text(list != NULL ? text_slice(&text) : slice_of("none")));
    text_free(&text);
}

static const char *storage_of(const GraphTensor *tensor) {
    if (tensor->is_virtual) {
        return tensor->by_value ? "virtual, by value" : "virtual";
    }
    return tensor->is_constant ? "constant" : tensor->by_value ? "by value" : "on the device";
}

static void visit_tensor(const Walk *walk, size_t index) {
    PropertyVisitor *visitor = walk->visitor;
    const GraphTensor *tensor = walk->order.tensors[index];
    uint64_t place = PLACE_OF_TENSORS + index;
    visitor->owner = visitor->wants_owners
                         ? call_values_tensor_name(walk->values, tensor->uid, visitor->arena)
                         : NULL;
    visitor->owner_is_minor = tensor->is_virtual;
    property_visit_shape(visitor, walk->shape, place, &tensor->shape);
    property_visit(visitor, walk->setting, place, "storage",
                   value_of_text(slice_of(storage_of(tensor))));
    if (tensor->has_value && tensor->shape.type != NULL &&
        !is_random_state(walk->values->graph, tensor)) {
        property_visit(visitor, walk->setting, place, "value",
                       value_of_real(tensor->value, tensor->shape.type->id == API_DATA_FLOAT));
    }
    const GraphTensor *offsets = tensor->ragged_offsets;
    visit_wiring(walk, place, slice_of("ragged offsets"),
                 offsets != NULL ? (Integers){&offsets->uid, 1} : (Integers){0});
    property_visit(visitor, walk->setting, place, "multiplier of the ragged offsets",
                   value_of_integer(tensor->ragged_multiplier, NULL));
    if (tensor->is_constant) {
        property_visit(visitor, walk->setting, place, "constant",
                       value_of_integer(tensor->constant_integer, NULL));
    }
    visit_unknown(visitor, walk->setting, place, tensor->unknown);
    property_visit(visitor, walk->shape, place, "vector count",
                   value_of_integer(tensor->vector_count, NULL));
    property_visit(visitor, tensor->vector_count > 1 ? walk->shape : SCOPE_CONDITION, place,
                   "vectorised dimension", value_of_integer(tensor->vector_dimension, NULL));
    property_visit(visitor, walk->shape, place, "reordering",
                   value_of_integer(tensor->reordering, "cudnnBackendTensorReordering_t"));
    Property alignment = property_of(SCOPE_CONDITION, place, "declared alignment",
                                     value_of_integer(tensor->alignment, NULL));
    alignment.is_alignment = true;
    visitor->on_property(visitor->context, &alignment);
    // cuDNN infers a layout from all strides, also from those that address nothing.
    if (walk->shape != SCOPE_CONDITION) {
        property_visit(visitor, SCOPE_CONDITION, place, "declared strides",
                       value_of_integers(tensor->shape.strides));
    }
}

static void visit_attribute(const Walk *walk, uint64_t place, const ApiAttribute *attribute,
                            const GraphValue *value) {
    Slice name = {0};
    Slice names = slice_of(attribute->json != NULL ? attribute->json : attribute->tree);
    slice_take_piece(&names, '|', &name);
    if (attribute_holds_tensors(attribute)) {
        visit_wiring(walk, place, name, value->integers);
        return;
    }
    PropertyValue shown =
        attribute->kind == ATTRIBUTE_INTEGER
            ? value_of_integer(value->integer, api_attribute_item_type(attribute->type))
        : attribute->kind == ATTRIBUTE_REAL
            ? value_of_real(value->real, attribute->type == API_TYPE_FLOAT)
            : value_of_integers(value->integers);
    // What only the text tree holds is missing where the tree is cut.
    Property property = {attribute->json != NULL ? walk->setting : SCOPE_CONDITION, place,
                         value_hash(&shown), name, .value = shown};
    if (!holds_random_state(attribute)) {
        walk->visitor->on_property(walk->visitor->context, &property);
    }
}

static void visit_node(const Walk *walk, size_t index) {
    PropertyVisitor *visitor = walk->visitor;
    const GraphNode *node = walk->order.nodes[index];
    uint64_t place = PLACE_OF_NODES + index;
    visitor->owner = visitor->wants_owners
                         ? arena_printf(visitor->arena, "operation %zu (%s)", index + 1,
                                        graph_node_kind(node, visitor->arena))
                         : NULL;
    property_visit(
        visitor, walk->setting, place, "kind",
        value_of_text(slice_of(node->row != NULL ? node->row->kind : node->logged_type)));
    visit_unknown(visitor, walk->setting, place, node->unknown);
    for (size_t n = 0; node->nesting.parent != 0 && n < walk->order.node_count; n++) {
        if (walk->order.nodes[n]->number == node->nesting.parent) {
            property_visit(visitor, walk->setting, place, "enclosing operation",
                           value_of_integer((int64_t)n + 1, NULL));
            property_visit(
                visitor, walk->setting, place, "enclosing attribute",
                value_of_integer(node->nesting.attribute, "cudnnBackendAttributeName_t"));
        }
    }
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        if (node->values[i].present) {
            visit_attribute(walk, hash_number(place + ((uint64_t)node->row->type << 32), i),
                            &node->row->attributes[i], &node->values[i]);
        }
    }
}

void graph_properties_visit(const CallValues *values, bool is_the_problem,
                            PropertyVisitor *visitor) {
    const Graph *graph = values->graph;
    Walk walk = {values, visitor, graph_order_of(graph, visitor->arena),
                 is_the_problem ? SCOPE_SHAPE : SCOPE_CONDITION,
                 is_the_problem ? SCOPE_SETTING : SCOPE_CONDITION};
    visitor->owner = NULL;
    Property size = property_of(walk.setting, PLACE_OF_GRAPH, "number of operations",
                                value_of_integer((int64_t)graph->node_count, NULL));
    size.decides_places = true;
    visitor->on_property(visitor->context, &size);
    if (graph->from_json) {
        property_visit(visitor, SCOPE_CONDITION, PLACE_OF_GRAPH, "dynamic shapes",
                       yes_or_no(graph->dynamic_shapes));
        property_visit(visitor, SCOPE_CONDITION, PLACE_OF_GRAPH, "overriding of shapes",
                       yes_or_no(graph->override_shapes));
    }
    visit_unknown(visitor, walk.setting, PLACE_OF_GRAPH, graph->unknown);
    for (size_t n = 0; n < walk.order.node_count; n++) {
        visit_node(&walk, n);
    }
    for (size_t t = 0; t < walk.order.tensor_count; t++) {
        visit_tensor(&walk, t);
    }
    visitor->owner_is_minor = false;
    graph_order_free(&walk.order);
}

void engine_properties_visit(const Engine *engine, PropertyVisitor *visitor) {
    visitor->owner = NULL;
    property_visit(visitor, SCOPE_CONDITION, PLACE_OF_GRAPH, "the engine's target SM count",
                   value_of_integer(engine->sm_count, NULL));
    property_visit(visitor, SCOPE_CONDITION, PLACE_OF_GRAPH, "the engine's shared memory limit",
                   value_of_integer(engine->shared_memory_limit, NULL));
    visitor->owner = visitor->wants_owners ? "the engine" : NULL;
    visit_unknown(visitor, SCOPE_CONDITION, PLACE_OF_ENGINE, engine->unknown);
}
