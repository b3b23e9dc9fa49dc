#include "model/computation/contradiction.h"

#include <float.h>
#include <math.h>

#include "model/computation/node_kind.h"
#include "model/computation/property.h"
#include "model/graph/graph_json.h"
#include "model/graph/graph_reader.h"
#include "model/graph/graph_tree.h"

typedef struct {
    const CallValues *values;
    Arena *arena;
    const char *owner; // of the fields that are being compared
    const char *found;
} Search;

// The tree prints a real with six digits or six decimals, and rounds the largest float.
static bool are_same(const PropertyValue *tree, const PropertyValue *json) {
    if (tree->form != SHOWN_REAL) {
        return value_hash(tree) == value_hash(json);
    }
    double a = fmin(fmax(tree->real, -FLT_MAX), FLT_MAX);
    double b = fmin(fmax(json->real, -FLT_MAX), FLT_MAX);
    return fabs(a - b) <= 1e-6 + 1e-5 * fabs(b);
}

static void compare(Search *search, const char *name, PropertyValue tree, PropertyValue json) {
    if (search->found != NULL || are_same(&tree, &json)) {
        return;
    }
    Text text = {0};
    text_printf(&text, "%.*s of %s is ", (int)strcspn(name, "|"), name, search->owner);
    value_format(&text, &tree);
    text_add(&text, " in the text record and ");
    value_format(&text, &json);
    text_add(&text, " in the JSON");
    search->found = arena_take_text(search->arena, &text);
}

static void compare_numbers(Search *search, const char *name, int64_t tree, int64_t json) {
    compare(search, name, value_of_integer(tree, NULL), value_of_integer(json, NULL));
}

static void compare_tensors(Search *search, const GraphTensor *tree, const GraphTensor *json) {
    search->owner = call_values_tensor_name(search->values, tree->uid, search->arena);
    const Tensor *a = &tree->shape;
    const Tensor *b = &json->shape;
    if (a->type != NULL && b->type != NULL) {
        compare(search, "type", value_of_integer(a->type->id, "cudnnDataType_t"),
                value_of_integer(b->type->id, "cudnnDataType_t"));
    }
    compare(search, "dimA", value_of_integers(a->dims), value_of_integers(b->dims));
    compare(search, "strideA", value_of_integers(a->strides), value_of_integers(b->strides));
    compare_numbers(search, "alignmentInBytes", tree->alignment, json->alignment);
    compare_numbers(search, "isVirtual", tree->is_virtual, json->is_virtual);
    compare_numbers(search, "isByVal", tree->by_value, json->by_value);
    // For some other graphs, cuDNN writes uninitialised memory as the value in the JSON.
    if (search->values->attention != NULL && tree->has_value && json->has_value) {
        compare(search, "value", value_of_real(tree->value, false),
                value_of_real(json->value, false));
    }
}

static PropertyValue value_of_attribute(const ApiAttribute *attribute, const GraphValue *value) {
    return attribute->kind == ATTRIBUTE_INTEGER
               ? value_of_integer(value->integer, api_attribute_item_type(attribute->type))
           : attribute->kind == ATTRIBUTE_REAL ? value_of_real(value->real, false)
                                               : value_of_integers(value->integers);
}

static bool has_tensors(const GraphNode *node) {
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        if (attribute_holds_tensors(&node->row->attributes[i]) && node->values[i].present) {
            return true;
        }
    }
    return false;
}

static void compare_nodes(Search *search, const GraphNode *tree, const GraphNode *json) {
    search->owner = graph_node_kind(json, search->arena);
    for (size_t i = 0; i < json->row->attribute_count; i++) {
        const ApiAttribute *attribute = &json->row->attributes[i];
        if (tree->values[i].present && json->values[i].present &&
            attribute->nests == NESTS_NOTHING && attribute->id != API_ATTR_OPERATION_RNG_SEED) {
            compare(search, attribute->json, value_of_attribute(attribute, &tree->values[i]),
                    value_of_attribute(attribute, &json->values[i]));
        }
    }
}

static void compare_engines(Search *search, const Engine *tree, const Engine *json) {
    if (!tree->known || !json->known) {
        return;
    }
    search->owner = "the engine";
    compare_numbers(search, "engine_id", tree->index, json->index);
    for (const Knob *a = tree->knobs; a < tree->knobs + tree->knob_count; a++) {
        for (const Knob *b = json->knobs; b < json->knobs + json->knob_count; b++) {
            if (strcmp(a->name, b->name) == 0) {
                compare_numbers(search, a->name, a->value, b->value);
            }
        }
    }
}

const char *contradiction_of(const Call *call, const CallValues *values, Arena *arena) {
    // The tensor at a cut lacks some fields, and so does the one whose ragged offsets it holds.
    enum { TENSORS_AT_CUT = 2 };
    Error ignored;
    Graph json = {0};
    Graph tree = {0};
    if (call->given != NULL || values->graph == NULL || !values->graph->from_json ||
        !graph_read_json(call_graph_json(call, arena), arena, &json, &ignored)) {
        return NULL;
    }
    const Field *engine =
        field_at(&call_parse_arguments(call, arena)->root, "executionPlan.engcfg.engine");
    graph_read_tree(field_child(engine, "opGraph"), TREE_WHOLE, arena, &tree, &ignored);
    engine_read(engine, arena, &tree.engine);

    Search search = {values, arena, NULL, NULL};
    size_t unfinished = values->is_cut;
    for (size_t t = 0; t + unfinished * TENSORS_AT_CUT < tree.tensor_count; t++) {
        const GraphTensor *other = graph_tensor(&json, tree.tensors[t]->uid);
        if (other != NULL) {
            compare_tensors(&search, tree.tensors[t], other);
        }
    }
    for (size_t t = 0; t + unfinished < tree.node_count; t++) {
        for (size_t n = 0; has_tensors(&tree.nodes[t]) && n < json.node_count; n++) {
            if (graph_nodes_correspond(&tree.nodes[t], &json.nodes[n])) {
                compare_nodes(&search, &tree.nodes[t], &json.nodes[n]);
                break;
            }
        }
    }
    compare_engines(&search, &tree.engine, &json.engine);
    return search.found;
}
