#include "model/graph/graph_json.h"

#include <inttypes.h>

#include "model/graph/graph_builder.h"
#include "model/graph/logged_json.h"

static void add_unknown(GraphBuilder *builder, const UnknownAttribute **list,
                        const LoggedJson *item) {
    unknown_attribute_add(list, builder->arena, item->name, item->text, true);
}

static bool read_flag(const LoggedJson *item, bool *flag) {
    *flag = slice_is(item->text, "true");
    return *flag || slice_is(item->text, "false");
}

// The bytes of a value of up to 64 bits, as a little-endian number.
static bool read_base64(const LoggedJson *item, int64_t *value) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Slice text = slice_without_suffix(slice_without_suffix(item->text, "="), "=");
    unsigned char bytes[sizeof *value + 1] = {0};
    if (text.size * 6 / 8 > sizeof *value) {
        return false;
    }
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (digit == NULL) {
            return false;
        }
        unsigned two_bytes = (unsigned)(digit - digits) << (10 - i * 6 % 8);
        bytes[i * 6 / 8] |= (unsigned char)(two_bytes >> 8);
        bytes[i * 6 / 8 + 1] |= (unsigned char)two_bytes;
    }
    memcpy(value, bytes, sizeof *value);
    return true;
}

// One number, an array of them, or an array of pairs.
static bool read_integers(const LoggedJson *item, bool read(const LoggedJson *, int64_t *),
                          Arena *arena, Integers *integers) {
    bool is_array = item->kind == LOGGED_ARRAY;
    bool pairs = is_array && item->first != NULL && item->first->kind == LOGGED_ARRAY;
    int64_t *items = ARENA_NEW(arena, int64_t, is_array ? (size_t)item->count * (1 + pairs) : 1);
    *integers = (Integers){items, 0};
    if (!is_array) {
        return read(item, &items[integers->count++]);
    }
    FOR_EACH_JSON (element, item) {
        if ((pairs && element->count != 2) ||
            !read(pairs ? element->first : element, &items[integers->count++]) ||
            (pairs && !read(element->first->next, &items[integers->count++]))) {
            return false;
        }
    }
    return true;
}

typedef struct {
    GraphTensor tensor;
    bool has_uid, has_dims, has_strides, claims_constant;
    const LoggedJson *ragged_offsets;
} PartialTensor;

typedef enum {
    KEY_NAME,
    KEY_DATA_TYPE,
    KEY_DIMS,
    KEY_STRIDES,
    KEY_IS_VIRTUAL,
    KEY_IS_BY_VALUE,
    KEY_VECTOR_COUNT,
    KEY_VECTOR_DIMENSION,
    KEY_ALIGNMENT,
    KEY_REORDERING,
    KEY_UID,
    KEY_VALUE,
    KEY_HAS_CONSTANT,
    KEY_CONSTANT,
    KEY_RAGGED,
    KEY_RAGGED_MULTIPLIER,
    KEY_UNKNOWN,
} TensorKey;

static const Slice tensor_keys[] = {
    [KEY_NAME] = NAME("name"),
    [KEY_DATA_TYPE] = NAME("dataType"),
    [KEY_DIMS] = NAME("dim"),
    [KEY_STRIDES] = NAME("stride"),
    [KEY_IS_VIRTUAL] = NAME("isVirtual"),
    [KEY_IS_BY_VALUE] = NAME("isByValue"),
    [KEY_VECTOR_COUNT] = NAME("vectCount"),
    [KEY_VECTOR_DIMENSION] = NAME("vectDim"),
    [KEY_ALIGNMENT] = NAME("ptrAlignment"),
    [KEY_REORDERING] = NAME("reordering"),
    [KEY_UID] = NAME("uid"),
    [KEY_VALUE] = NAME("value"),
    [KEY_HAS_CONSTANT] = NAME("hasConstValue"),
    [KEY_CONSTANT] = NAME("constValue"),
    [KEY_RAGGED] = NAME("isRagged"),
    [KEY_RAGGED_MULTIPLIER] = NAME("raggedOffsetMultiplier"),
};

// False if the member is known and cannot be read.
static bool read_tensor_member(GraphBuilder *builder, const LoggedJson *item,
                               PartialTensor *partial) {
    GraphTensor *tensor = &partial->tensor;
    int64_t type = 0;
    switch ((TensorKey)name_index(item->name, tensor_keys, KEY_UNKNOWN)) {
    case KEY_NAME:
    case KEY_UID:
        return partial->has_uid = logged_json_integer(item, &tensor->uid);
    case KEY_DIMS:
        return partial->has_dims =
                   read_integers(item, logged_json_integer, builder->arena, &tensor->shape.dims);
    case KEY_STRIDES:
        return partial->has_strides =
                   read_integers(item, logged_json_integer, builder->arena, &tensor->shape.strides);
    case KEY_IS_VIRTUAL:
        return read_flag(item, &tensor->is_virtual);
    case KEY_IS_BY_VALUE:
        return read_flag(item, &tensor->by_value);
    case KEY_HAS_CONSTANT:
        return read_flag(item, &partial->claims_constant);
    case KEY_VECTOR_COUNT:
        return logged_json_integer(item, &tensor->vector_count);
    case KEY_VECTOR_DIMENSION:
        return logged_json_integer(item, &tensor->vector_dimension);
    case KEY_ALIGNMENT:
        return logged_json_integer(item, &tensor->alignment);
    case KEY_REORDERING:
        return logged_json_integer(item, &tensor->reordering);
    case KEY_RAGGED_MULTIPLIER:
        return logged_json_integer(item, &tensor->ragged_multiplier);
    case KEY_VALUE:
        tensor->has_value = tensor->is_constant || logged_json_real(item, &tensor->value);
        return true;
    case KEY_CONSTANT:
        logged_json_integer(item, &tensor->constant_integer);
        return tensor->has_value = tensor->is_constant = logged_json_real(item, &tensor->value);
    case KEY_RAGGED:
        partial->ragged_offsets = item->first;
        return item->kind == LOGGED_ARRAY ? item->count <= 1 : slice_is(item->text, "false");
    case KEY_DATA_TYPE:
        tensor->shape.type = logged_json_integer(item, &type) ? api_data_type(type) : NULL;
        if (tensor->shape.type != NULL) {
            return true;
        }
        break;
    case KEY_UNKNOWN:
        break;
    }
    add_unknown(builder, &tensor->unknown, item);
    return true;
}

static GraphTensor *read_tensor(GraphBuilder *builder, const LoggedJson *object, bool is_nested) {
    PartialTensor partial = {.tensor = GRAPH_TENSOR_DEFAULTS};
    const GraphTensor *read = &partial.tensor;
    bool readable = true;
    FOR_EACH_JSON (item, object) {
        readable = readable && read_tensor_member(builder, item, &partial);
    }
    if (!readable || !partial.has_uid || !partial.has_dims || !partial.has_strides ||
        read->shape.dims.count != read->shape.strides.count ||
        read->shape.dims.count > TENSOR_RANK_LIMIT ||
        (partial.claims_constant && !read->is_constant)) {
        error_format(builder->error, "tensor %zu of its JSON graph cannot be read",
                     builder->graph->tensor_count + 1);
        return NULL;
    }
    GraphTensor *tensor = graph_tensor(builder->graph, read->uid);
    if (tensor != NULL && is_nested &&
        (tensor_hash(0, &tensor->shape) != tensor_hash(0, &read->shape) ||
         tensor->is_virtual != read->is_virtual || tensor->by_value != read->by_value ||
         tensor->is_constant != read->is_constant ||
         (read->is_constant && tensor->value != read->value))) {
        error_format(builder->error,
                     "its graph and a subgraph give uid %" PRId64 " to different tensors",
                     read->uid);
        return NULL;
    }
    tensor = tensor != NULL ? tensor : graph_add_tensor(builder, read);
    if (tensor == NULL || partial.ragged_offsets == NULL) {
        return tensor;
    }
    tensor->ragged_offsets = read_tensor(builder, partial.ragged_offsets, is_nested);
    return tensor->ragged_offsets != NULL ? tensor : NULL;
}

static bool read_value(GraphBuilder *builder, const LoggedJson *item, const ApiAttribute *attribute,
                       GraphValue *value) {
    if (attribute->kind == ATTRIBUTE_INTEGER) {
        return logged_json_integer(item, &value->integer);
    }
    if (attribute->kind == ATTRIBUTE_REAL) {
        return logged_json_real(item, &value->real);
    }
    if (!read_integers(item,
                       attribute->type == API_TYPE_VOID_PTR ? read_base64 : logged_json_integer,
                       builder->arena, &value->integers)) {
        return false;
    }
    for (size_t i = 0; attribute_holds_tensors(attribute) && i < value->integers.count; i++) {
        if (graph_tensor(builder->graph, value->integers.items[i]) == NULL) {
            return false;
        }
    }
    return attribute->kind != ATTRIBUTE_TENSOR || value->integers.count == 1;
}

static bool read_graph(GraphBuilder *builder, const LoggedJson *object, Nesting nesting);
static bool read_node(GraphBuilder *builder, const LoggedJson *object, Nesting nesting);

static bool read_attribute(GraphBuilder *builder, const LoggedJson *item, const GraphNode *node,
                           size_t index) {
    enum { LONGEST_QUOTE = 60 };
    const ApiAttribute *attribute = &node->row->attributes[index];
    GraphValue *value = &node->values[index];
    value->present = true;
    if (attribute->nests != NESTS_NOTHING) {
        size_t before = builder->graph->node_count;
        bool read = (attribute->nests == NESTS_GRAPH ? read_graph : read_node)(
            builder, item, (Nesting){node->number, attribute->id});
        value->integer = (int64_t)(builder->graph->node_count - before);
        return read;
    }
    Slice quote = {item->text.data,
                   item->text.size < LONGEST_QUOTE ? item->text.size : LONGEST_QUOTE};
    return read_value(builder, item, attribute, value) ||
           FAIL(builder->error, "\"%.*s\" of the %s in its JSON graph cannot be read: %.*s",
                SLICE_ARGS(item->name), node->row->kind, SLICE_ARGS(quote));
}

static bool read_node(GraphBuilder *builder, const LoggedJson *object, Nesting nesting) {
    const LoggedJson *type = logged_json_member(object, slice_of("operation"));
    size_t place = builder->graph->node_count;
    const GraphNode *added =
        graph_add_node(builder, type != NULL ? type->text : slice_of("(unnamed)"), nesting);
    if (added == NULL) {
        return false;
    }
    GraphNode node = *added; // a copy, since nested nodes move the array
    FOR_EACH_JSON (item, object) {
        AttributeSet named =
            item != type ? api_attributes_named(node.row, FORM_JSON, item->name) : 0;
        if (named == 0 && item != type && !operation_derives(node.row, item->name)) {
            add_unknown(builder, &node.unknown, item);
        }
        for (; named != 0; named &= named - 1) {
            if (!read_attribute(builder, item, &node, attribute_set_first(named))) {
                return false;
            }
        }
    }
    node.unknown_attribute = node.unknown != NULL ? node.unknown->name : NULL;
    builder->graph->nodes[place] = node;
    return true;
}

static void read_graph_flags(GraphBuilder *builder, const LoggedJson *object, bool is_nested) {
    Graph *graph = builder->graph;
    FOR_EACH_JSON (item, object) {
        bool *flag = is_nested                                        ? NULL
                     : slice_is(item->name, "isDynamicShapeEnabled")  ? &graph->dynamic_shapes
                     : slice_is(item->name, "isOverrideShapeEnabled") ? &graph->override_shapes
                                                                      : NULL;
        // The library works out finalizeMode from the operations.
        if (flag != NULL ? !read_flag(item, flag)
                         : !slice_is_any(item->name, "tensors|nodes|finalizeMode")) {
            add_unknown(builder, &graph->unknown, item);
        }
    }
}

static bool read_graph(GraphBuilder *builder, const LoggedJson *object, Nesting nesting) {
    const LoggedJson *tensors = logged_json_member(object, slice_of("tensors"));
    const LoggedJson *nodes = logged_json_member(object, slice_of("nodes"));
    if (tensors == NULL || logged_json_first(nodes) == NULL) {
        return FAIL(builder->error, "its JSON record holds no operation graph");
    }
    graph_reserve(builder, builder->graph->node_count + nodes->count,
                  builder->graph->tensor_count + tensors->count);
    read_graph_flags(builder, object, nesting.parent != 0);
    FOR_EACH_JSON (tensor, tensors) {
        if (read_tensor(builder, tensor, nesting.parent != 0) == NULL) {
            return false;
        }
    }
    FOR_EACH_JSON (node, nodes) {
        if (!read_node(builder, node, nesting)) {
            return false;
        }
    }
    return true;
}

static void read_knobs(GraphBuilder *builder, const LoggedJson *choices, Engine *engine) {
    FOR_EACH_JSON (item, choices) {
        int64_t value = 0;
        if (logged_json_integer(item, &value) && engine->knob_count < GRAPH_KNOB_LIMIT) {
            engine->knobs[engine->knob_count++] =
                (Knob){arena_copy(builder->arena, item->name), value};
        } else {
            add_unknown(builder, &engine->unknown, item);
        }
    }
}

static void read_engine(GraphBuilder *builder, const LoggedJson *object) {
    Engine *engine = &builder->graph->engine;
    if (logged_json_integer(logged_json_member(object, slice_of("engineId")), &engine->index)) {
        engine->known = engine->index >= 0;
        engine->knob_count = 0;
    }
    FOR_EACH_JSON (item, object) {
        int64_t *number = slice_is(item->name, "targetSMcount")       ? &engine->sm_count
                          : slice_is(item->name, "sharedMemoryLimit") ? &engine->shared_memory_limit
                                                                      : NULL;
        if (slice_is(item->name, "knobChoices")) {
            read_knobs(builder, item, engine);
        } else if (number != NULL ? !logged_json_integer(item, number)
                                  : !slice_is_any(item->name, "engineId|smVersion")) {
            add_unknown(builder, &engine->unknown, item);
        }
    }
}

static bool read_document(GraphBuilder *builder, const LoggedJson *document) {
    builder->graph->from_json = true;
    FOR_EACH_JSON (item, document) {
        if (!slice_is_any(item->name,
                          "cudnnVersion|schemaVersion|operationGraph|engine|GPUProfile")) {
            add_unknown(builder, &builder->graph->unknown, item);
        }
    }
    read_engine(builder, logged_json_member(document, slice_of("engine")));
    return read_graph(builder, logged_json_member(document, slice_of("operationGraph")),
                      (Nesting){0});
}

bool graph_read_json(Slice json, Arena *arena, Graph *graph, Error *error) {
    GraphBuilder builder = {.graph = graph, .arena = arena, .error = error};
    Arena scratch = {0};
    const LoggedJson *document = logged_json_parse(json, &scratch);
    bool read = document != NULL ? read_document(&builder, document)
                                 : FAIL(error, "its JSON record is not valid JSON");
    arena_free(&scratch);
    return read;
}
