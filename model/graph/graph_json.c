// Reads an operation graph and its engine from the JSON of a *Visualize record.
#include <cjson/cJSON.h>
#include <math.h>

#include "model/graph/graph.h"

typedef struct {
    Arena *arena;
    Graph *graph;
    Error *error;
} JsonReader;

static const cJSON *member(const cJSON *object, const char *names) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, object) {
        if (item->string != NULL && slice_is_any(slice_of(item->string), names)) {
            break;
        }
    }
    return item;
}

// Uids are strings of digits, and enums their names.
static bool read_integer(const cJSON *item, int64_t *value) {
    if (cJSON_IsString(item)) {
        Slice text = slice_of(item->valuestring);
        return api_constant(text, value) || (slice_take_signed(&text, value) && text.size == 0);
    }
    if (cJSON_IsBool(item)) {
        *value = cJSON_IsTrue(item);
        return true;
    }
    if (!cJSON_IsNumber(item) || !(fabs(item->valuedouble) < 0x1p63) ||
        item->valuedouble != floor(item->valuedouble)) {
        return false;
    }
    *value = (int64_t)item->valuedouble;
    return true;
}

static bool read_real(const cJSON *item, double *value) {
    if (cJSON_IsString(item)) {
        return slice_to_double(slice_of(item->valuestring), value);
    }
    *value = cJSON_IsNumber(item) ? item->valuedouble : cJSON_IsTrue(item);
    return cJSON_IsNumber(item) || cJSON_IsBool(item);
}

// One number, an array of them, or an array of pairs.
static bool read_integers(const cJSON *item, Arena *arena, Integers *integers) {
    size_t most = cJSON_IsArray(item) ? 2 * (size_t)cJSON_GetArraySize(item) : 1;
    int64_t *items = ARENA_NEW(arena, int64_t, most);
    *integers = (Integers){items, 0};
    if (!cJSON_IsArray(item)) {
        return read_integer(item, &items[integers->count++]);
    }
    const cJSON *element = NULL;
    cJSON_ArrayForEach (element, item) {
        bool is_pair = cJSON_IsArray(element) && cJSON_GetArraySize(element) == 2;
        if (!read_integer(is_pair ? element->child : element, &items[integers->count++]) ||
            (is_pair && !read_integer(element->child->next, &items[integers->count++]))) {
            return false;
        }
    }
    return true;
}

static bool read_optional(const cJSON *object, const char *name, int64_t *value) {
    const cJSON *item = member(object, name);
    return item == NULL || read_integer(item, value);
}

static GraphTensor *read_tensor(JsonReader *reader, const cJSON *item) {
    GraphTensor tensor = {
        .alignment = 16,
        .vector_count = 1,
        .vector_dimension = -1,
        .is_virtual = cJSON_IsTrue(member(item, "isVirtual")),
        .by_value = cJSON_IsTrue(member(item, "isByValue")),
    };
    Tensor *shape = &tensor.shape;
    int64_t type = -1;
    read_integer(member(item, "dataType"), &type);
    shape->type = api_data_type(type);
    if (!read_integer(member(item, "name|uid"), &tensor.uid) ||
        !read_integers(member(item, "dim"), reader->arena, &shape->dims) ||
        !read_integers(member(item, "stride"), reader->arena, &shape->strides) ||
        shape->dims.count != shape->strides.count || shape->dims.count > TENSOR_RANK_LIMIT ||
        !read_optional(item, "ptrAlignment", &tensor.alignment) ||
        !read_optional(item, "vectCount", &tensor.vector_count) ||
        !read_optional(item, "vectDim", &tensor.vector_dimension) ||
        !read_optional(item, "reordering", &tensor.reordering)) {
        error_format(reader->error, "tensor %zu of its JSON graph cannot be read",
                     reader->graph->tensor_count + 1);
        return NULL;
    }
    tensor.has_value = read_real(member(item, "value"), &tensor.value);
    return graph_add_tensor(reader->graph, reader->arena, tensor, reader->error);
}

static bool read_tensors(JsonReader *reader, const cJSON *tensors) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, tensors) {
        GraphTensor *tensor = read_tensor(reader, item);
        const cJSON *ragged = member(item, "isRagged");
        if (tensor == NULL) {
            return false;
        }
        if (cJSON_IsArray(ragged) && ragged->child != NULL) {
            tensor->ragged_offsets = read_tensor(reader, ragged->child);
            if (tensor->ragged_offsets == NULL) {
                return false;
            }
        }
    }
    return true;
}

static bool read_attribute(JsonReader *reader, const cJSON *item, AttributeKind kind,
                           GraphValue *value) {
    if (kind == ATTRIBUTE_INTEGER) {
        return read_integer(item, &value->integer);
    }
    if (kind == ATTRIBUTE_REAL) {
        return read_real(item, &value->real);
    }
    if (!read_integers(item, reader->arena, &value->integers)) {
        return false;
    }
    for (size_t i = 0; kind != ATTRIBUTE_INTEGERS && i < value->integers.count; i++) {
        if (graph_tensor(reader->graph, value->integers.items[i]) == NULL) {
            return false;
        }
    }
    return kind != ATTRIBUTE_TENSOR || value->integers.count == 1;
}

static bool read_node(JsonReader *reader, const cJSON *object) {
    const char *type = cJSON_GetStringValue(member(object, "operation"));
    GraphNode *node = graph_add_node(reader->graph, reader->arena,
                                     slice_of(type != NULL ? type : "(unnamed)"), reader->error);
    if (node == NULL || node->row == NULL) {
        return node != NULL;
    }
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, object) {
        bool known = strcmp(item->string, "operation") == 0;
        for (size_t i = 0; i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            if (attribute->json == NULL || !slice_is_any(slice_of(item->string), attribute->json)) {
                continue;
            }
            known = node->values[i].present = true;
            if (!read_attribute(reader, item, attribute->kind, &node->values[i])) {
                return FAIL(reader->error, "\"%s\" of the %s in its JSON graph cannot be read",
                            item->string, node->row->kind);
            }
        }
        if (!known) {
            node->unknown_attribute = arena_copy(reader->arena, slice_of(item->string));
        }
    }
    return true;
}

static void read_engine(JsonReader *reader, const cJSON *object) {
    Engine *engine = &reader->graph->engine;
    if (!read_integer(member(object, "engineId"), &engine->index)) {
        return;
    }
    engine->known = engine->index >= 0;
    read_optional(object, "targetSMcount", &engine->sm_count);
    engine->knob_count = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, member(object, "knobChoices")) {
        Knob knob = {0};
        if (item->string != NULL && read_integer(item, &knob.value) &&
            engine->knob_count < GRAPH_KNOB_LIMIT) {
            knob.name = arena_copy(reader->arena, slice_of(item->string));
            engine->knobs[engine->knob_count++] = knob;
        }
    }
}

static bool read_document(JsonReader *reader, const cJSON *document) {
    const cJSON *graph = member(document, "operationGraph");
    reader->graph->from_json = true;
    reader->graph->dynamic_shapes = cJSON_IsTrue(member(graph, "isDynamicShapeEnabled"));
    read_engine(reader, member(document, "engine"));
    if (!read_tensors(reader, member(graph, "tensors"))) {
        return false;
    }
    const cJSON *node = NULL;
    cJSON_ArrayForEach (node, member(graph, "nodes")) {
        if (!read_node(reader, node)) {
            return false;
        }
    }
    return reader->graph->node_count > 0 ||
           FAIL(reader->error, "its JSON record holds no operation graph");
}

bool graph_read_json(Slice json, Arena *arena, Graph *graph, Error *error) {
    JsonReader reader = {arena, graph, error};
    cJSON *document = cJSON_ParseWithLength(json.data, json.size);
    bool read = document != NULL ? read_document(&reader, document)
                                 : FAIL(error, "its JSON record is not valid JSON");
    cJSON_Delete(document);
    return read;
}
