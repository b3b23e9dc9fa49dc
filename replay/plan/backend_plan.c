#include "replay/plan/backend_plan.h"

#include "model/patterns/tensor_names.h"

typedef struct {
    const Graph *graph;
    Arena *arena;
    VECTOR(BackendDescriptor) descriptors;
    VECTOR(BackendAttribute) attributes; // of the descriptor that is being described
    Map tensor_indexes;
    uint64_t key;
} Builder;

static const void *keep(Builder *builder, const void *data, size_t size) {
    builder->key = hash_slice(builder->key, (Slice){data, size});
    void *copy = arena_alloc(builder->arena, 1, size);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

static void add_attribute(Builder *builder, BackendAttribute attribute) {
    builder->key = hash_number(builder->key, (uint64_t)attribute.id);
    VECTOR_PUSH(&builder->attributes, attribute);
}

static void add_integers(Builder *builder, int id, int type, Integers values) {
    bool wide = type == API_TYPE_INT64 || type == API_TYPE_FRACTION || type == API_TYPE_VOID_PTR;
    size_t width = wide ? sizeof(int64_t) : type == API_TYPE_BOOLEAN ? 1 : sizeof(int32_t);
    Text bytes = {0};
    for (size_t i = 0; i < values.count; i++) {
        text_append(&bytes, (Slice){(const char *)&values.items[i], width}); // little-endian
    }
    size_t count = type == API_TYPE_FRACTION ? values.count / 2 : values.count;
    add_attribute(builder, (BackendAttribute){id, type, (int64_t)count,
                                              .data = keep(builder, bytes.data, bytes.size)});
    text_free(&bytes);
}

static void add_integer(Builder *builder, int id, int type, int64_t value) {
    add_integers(builder, id, type, (Integers){&value, 1});
}

static void add_real(Builder *builder, int id, int type, double value) {
    Scalar scalar;
    scalar_encode(api_data_type(type == API_TYPE_FLOAT ? API_DATA_FLOAT : API_DATA_DOUBLE), value,
                  &scalar);
    add_attribute(
        builder,
        (BackendAttribute){id, type, 1, .data = keep(builder, scalar.bytes, sizeof scalar.bytes)});
}

static void add_children(Builder *builder, int id, const size_t *indexes, size_t count) {
    const size_t *children = keep(builder, indexes, count * sizeof *indexes);
    add_attribute(builder, (BackendAttribute){id, API_TYPE_BACKEND_DESCRIPTOR, (int64_t)count,
                                              .children = children});
}

static void add_handle(Builder *builder, int id) {
    add_attribute(builder, (BackendAttribute){id, API_TYPE_HANDLE, .count = 1});
}

// Makes a descriptor of the attributes added since the last one, and gives its index.
static size_t finish_descriptor(Builder *builder, int type) {
    size_t count = builder->attributes.count;
    BackendDescriptor descriptor = {type, ARENA_NEW(builder->arena, BackendAttribute, count),
                                    count};
    for (size_t i = 0; i < count; i++) {
        descriptor.attributes[i] = builder->attributes.items[i];
    }
    builder->attributes.count = 0;
    builder->key = hash_number(builder->key, (uint64_t)type);
    VECTOR_PUSH(&builder->descriptors, descriptor);
    return builder->descriptors.count - 1;
}

static const size_t *index_of_tensor(const Builder *builder, int64_t uid) {
    return map_get(&builder->tensor_indexes, (uint64_t)uid);
}

bool graph_tensor_encode(const GraphTensor *tensor, Scalar *scalar) {
    bool encoded = scalar_encode(tensor->shape.type, tensor->has_value ? tensor->value : 1, scalar);
    if (encoded && tensor->is_constant && tensor->shape.type->id == API_DATA_INT64) {
        memcpy(scalar->bytes, &tensor->constant_integer, sizeof tensor->constant_integer);
    }
    return encoded;
}

static void describe_tensor(Builder *builder, const GraphTensor *tensor) {
    add_integer(builder, API_ATTR_TENSOR_DATA_TYPE, API_TYPE_DATA_TYPE, tensor->shape.type->id);
    if (tensor->shape.dims.count > 0) {
        add_integers(builder, API_ATTR_TENSOR_DIMENSIONS, API_TYPE_INT64, tensor->shape.dims);
        add_integers(builder, API_ATTR_TENSOR_STRIDES, API_TYPE_INT64, tensor->shape.strides);
    }
    add_integer(builder, API_ATTR_TENSOR_UNIQUE_ID, API_TYPE_INT64, tensor->uid);
    add_integer(builder, API_ATTR_TENSOR_BYTE_ALIGNMENT, API_TYPE_INT64, tensor->alignment);
    if (tensor->is_virtual) {
        add_integer(builder, API_ATTR_TENSOR_IS_VIRTUAL, API_TYPE_BOOLEAN, true);
    }
    if (tensor->by_value) {
        add_integer(builder, API_ATTR_TENSOR_IS_BY_VALUE, API_TYPE_BOOLEAN, true);
    }
    Scalar scalar;
    if (tensor->is_constant && graph_tensor_encode(tensor, &scalar)) {
        int64_t constant = 0;
        memcpy(&constant, scalar.bytes, sizeof constant);
        add_integer(builder, API_ATTR_TENSOR_CONSTANT_VALUE, API_TYPE_VOID_PTR, constant);
    }
    if (tensor->vector_count > 1) {
        add_integer(builder, API_ATTR_TENSOR_VECTOR_COUNT, API_TYPE_INT64, tensor->vector_count);
        add_integer(builder, API_ATTR_TENSOR_VECTORIZED_DIMENSION, API_TYPE_INT64,
                    tensor->vector_dimension);
    }
    if (tensor->reordering != API_TENSOR_REORDERING_NONE) {
        add_integer(builder, API_ATTR_TENSOR_REORDERING_MODE, API_TYPE_TENSOR_REORDERING_MODE,
                    tensor->reordering);
    }
    if (tensor->ragged_offsets != NULL) {
        add_children(builder, API_ATTR_TENSOR_RAGGED_OFFSET_DESC,
                     index_of_tensor(builder, tensor->ragged_offsets->uid), 1);
    }
    if (tensor->ragged_multiplier != 1) {
        add_integer(builder, API_ATTR_TENSOR_RAGGED_OFFSET_MULTIPLIER, API_TYPE_INT64,
                    tensor->ragged_multiplier);
    }
    size_t *index = ARENA_NEW(builder->arena, size_t, 1);
    *index = finish_descriptor(builder, API_BACKEND_TENSOR_DESCRIPTOR);
    map_put(&builder->tensor_indexes, (uint64_t)tensor->uid, index);
}

// Plain tensors go first, since ragged ones refer to them.
static void describe_tensors(Builder *builder) {
    for (int ragged = 0; ragged <= 1; ragged++) {
        for (size_t i = 0; i < builder->graph->tensor_count; i++) {
            if ((builder->graph->tensors[i]->ragged_offsets != NULL) == ragged) {
                describe_tensor(builder, builder->graph->tensors[i]);
            }
        }
    }
}

static void add_tensors(Builder *builder, int id, Integers uids) {
    size_t *indexes = memory_zeroed(uids.count, sizeof *indexes);
    for (size_t i = 0; i < uids.count; i++) {
        indexes[i] = *index_of_tensor(builder, uids.items[i]);
    }
    add_children(builder, id, indexes, uids.count);
    free(indexes);
}

// A default is not set, so that a library which lacks the attribute still takes the graph.
static bool has_default_value(const ApiAttribute *attribute, const GraphValue *value) {
    if (!attribute->has_default && attribute->type != API_TYPE_BOOLEAN) {
        return false;
    }
    return attribute->kind == ATTRIBUTE_REAL ? value->real == attribute->default_value
                                             : value->integer == attribute->default_value;
}

// Factors such as alpha are given as floats, but for a graph of doubles.
static int type_of_real(const Graph *graph, const ApiAttribute *attribute) {
    bool doubles = graph->tensor_count > 0 && graph->tensors[0]->shape.type->id == API_DATA_DOUBLE;
    return doubles && !attribute->has_default ? API_TYPE_DOUBLE : attribute->type;
}

// `nested` gives the descriptor of each attribute that holds operations.
static void add_node_values(Builder *builder, const GraphNode *node, bool inner,
                            const size_t *nested) {
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        const GraphValue *value = &node->values[i];
        if (!value->present || attribute->inner != inner || attribute->id == NOT_SETTABLE ||
            has_default_value(attribute, value)) {
            continue;
        }
        if (attribute->nests != NESTS_NOTHING) {
            add_children(builder, attribute->id, &nested[i], 1);
        } else if (attribute_holds_tensors(attribute)) {
            add_tensors(builder, attribute->id, value->integers);
        } else if (attribute->kind == ATTRIBUTE_INTEGER) {
            add_integer(builder, attribute->id, attribute->type, value->integer);
        } else if (attribute->kind == ATTRIBUTE_REAL) {
            add_real(builder, attribute->id, type_of_real(builder->graph, attribute), value->real);
        } else {
            if (attribute->count_id != 0) {
                add_integer(builder, attribute->count_id, API_TYPE_INT64,
                            (int64_t)value->integers.count);
            }
            add_integers(builder, attribute->id, attribute->type, value->integers);
        }
    }
}

static size_t describe_graph(Builder *builder, Nesting nesting);
static size_t describe_nodes(Builder *builder, Nesting nesting, size_t *indexes);

static size_t describe_node(Builder *builder, const GraphNode *node) {
    size_t nested[8 * sizeof(AttributeSet)] = {0};
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        Nesting nesting = {node->number, attribute->id};
        if (attribute->nests == NESTS_GRAPH && node->values[i].present) {
            nested[i] = describe_graph(builder, nesting);
        } else if (attribute->nests == NESTS_OPERATION && node->values[i].present) {
            size_t operations[GRAPH_NODE_LIMIT];
            nested[i] = describe_nodes(builder, nesting, operations) > 0 ? operations[0] : 0;
        }
    }
    if (node->row->inner_tree != NULL) {
        add_node_values(builder, node, true, nested);
        size_t inner = finish_descriptor(builder, node->row->inner_type);
        add_children(builder, node->row->inner_attribute, &inner, 1);
    }
    add_node_values(builder, node, false, nested);
    return finish_descriptor(builder, node->row->type);
}

// Describes the operations that stand at one place, and returns how many there are.
static size_t describe_nodes(Builder *builder, Nesting nesting, size_t *indexes) {
    size_t count = 0;
    for (size_t n = 0; n < builder->graph->node_count; n++) {
        const GraphNode *node = &builder->graph->nodes[n];
        if (node->nesting.parent == nesting.parent &&
            node->nesting.attribute == nesting.attribute) {
            indexes[count++] = describe_node(builder, node);
        }
    }
    return count;
}

static size_t describe_graph(Builder *builder, Nesting nesting) {
    const Graph *graph = builder->graph;
    size_t operations[GRAPH_NODE_LIMIT];
    size_t count = describe_nodes(builder, nesting, operations);
    add_children(builder, API_ATTR_OPERATIONGRAPH_OPS, operations, count);
    add_handle(builder, API_ATTR_OPERATIONGRAPH_HANDLE);
    if (graph->dynamic_shapes && nesting.parent == 0) {
        add_integer(builder, API_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED, API_TYPE_BOOLEAN,
                    true);
    }
    if (graph->override_shapes && nesting.parent == 0) {
        add_integer(builder, API_ATTR_OPERATIONGRAPH_IS_OVERRIDE_SHAPE_ENABLED, API_TYPE_BOOLEAN,
                    true);
    }
    return finish_descriptor(builder, API_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
}

// Returns why the engine cannot be described, or NULL.
static const char *describe_engine(Builder *builder, size_t graph_index) {
    const Engine *engine = &builder->graph->engine;
    if (!engine->known) {
        return "the log does not name its engine";
    }
    size_t knobs[GRAPH_KNOB_LIMIT];
    size_t knob_count = 0;
    for (size_t i = 0; i < engine->knob_count; i++) {
        const Knob *knob = &engine->knobs[i];
        int64_t type = 0;
        // -1 marks a knob that was left to the engine, and is refused as a choice.
        if (knob->value == -1) {
            continue;
        }
        if (!api_constant(slice_of(knob->name), &type)) {
            return arena_printf(builder->arena, "cudnnlog does not know the knob %s", knob->name);
        }
        add_integer(builder, API_ATTR_KNOB_CHOICE_KNOB_TYPE, API_TYPE_KNOB_TYPE, type);
        add_integer(builder, API_ATTR_KNOB_CHOICE_KNOB_VALUE, API_TYPE_INT64, knob->value);
        knobs[knob_count++] = finish_descriptor(builder, API_BACKEND_KNOB_CHOICE_DESCRIPTOR);
    }
    add_children(builder, API_ATTR_ENGINE_OPERATION_GRAPH, &graph_index, 1);
    add_integer(builder, API_ATTR_ENGINE_GLOBAL_INDEX, API_TYPE_INT64, engine->index);
    if (engine->shared_memory_limit > 0) {
        add_integer(builder, API_ATTR_ENGINE_SHARED_MEMORY_LIMIT, API_TYPE_INT32,
                    engine->shared_memory_limit);
    }
    if (engine->sm_count > 0) {
        add_integer(builder, API_ATTR_ENGINE_SM_COUNT_TARGET, API_TYPE_INT32, engine->sm_count);
    }
    size_t made = finish_descriptor(builder, API_BACKEND_ENGINE_DESCRIPTOR);

    add_children(builder, API_ATTR_ENGINECFG_ENGINE, &made, 1);
    if (knob_count > 0) {
        add_children(builder, API_ATTR_ENGINECFG_KNOB_CHOICES, knobs, knob_count);
    }
    made = finish_descriptor(builder, API_BACKEND_ENGINECFG_DESCRIPTOR);

    add_handle(builder, API_ATTR_EXECUTION_PLAN_HANDLE);
    add_children(builder, API_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, &made, 1);
    finish_descriptor(builder, API_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    return NULL;
}

typedef struct {
    const Graph *graph;
    Arena *arena;
    Error *error;
} Refusal;

// The JSON leaves out defaults, so an attribute in it matters. The tree's become assumptions.
static bool refuse_if_from_json(void *context, const char *owner, const GraphTensor *tensor,
                                const UnknownAttribute *attribute) {
    const Refusal *refusal = context;
    return !attribute->from_json ||
           FAIL(refusal->error,
                "cudnnlog does not know the attribute \"%.60s\" of %s, which is %.60s",
                attribute->name,
                tensor != NULL ? tensor_label(refusal->graph, tensor, refusal->arena) : owner,
                attribute->value);
}

static bool check_known(const Graph *graph, Arena *arena, Error *error) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        if (node->row == NULL) {
            return FAIL(error, "cudnnlog does not know the graph operation %s", node->logged_type);
        }
    }
    for (size_t i = 0; i < graph->tensor_count; i++) {
        const GraphTensor *tensor = graph->tensors[i];
        if (tensor->shape.type == NULL) {
            return FAIL(error, "%s has a data type that cudnnlog does not know",
                        tensor_label(graph, tensor, arena));
        }
        if (tensor->ragged_offsets != NULL && tensor->ragged_offsets->ragged_offsets != NULL) {
            return FAIL(error, "the offsets of %s are ragged too",
                        tensor_label(graph, tensor, arena));
        }
        if (tensor->is_constant && !graph_tensor_encode(tensor, &(Scalar){0})) {
            return FAIL(error, "cudnnlog cannot make %s, a constant of type %s",
                        tensor_label(graph, tensor, arena), tensor->shape.type->name);
        }
    }
    return graph_visit_unknown(graph, refuse_if_from_json, &(Refusal){graph, arena, error});
}

bool backend_plan_build(const Graph *graph, bool heuristics, Arena *arena, BackendPlan *plan,
                        Error *error) {
    if (!check_known(graph, arena, error)) {
        return false;
    }
    Builder builder = {.graph = graph, .arena = arena};
    describe_tensors(&builder);
    plan->graph_index = describe_graph(&builder, (Nesting){0});
    plan->graph_key = builder.key;
    plan->engine = graph->engine.index;
    if (heuristics) {
        add_children(&builder, API_ATTR_ENGINEHEUR_OPERATION_GRAPH, &plan->graph_index, 1);
        add_integer(&builder, API_ATTR_ENGINEHEUR_MODE, API_TYPE_HEUR_MODE, API_HEUR_MODE_INSTANT);
        finish_descriptor(&builder, API_BACKEND_ENGINEHEUR_DESCRIPTOR);
    } else {
        plan->engine_problem = describe_engine(&builder, plan->graph_index);
    }
    plan->key = builder.key;
    plan->count = builder.descriptors.count;
    plan->descriptors = ARENA_NEW(arena, BackendDescriptor, plan->count);
    memcpy(plan->descriptors, builder.descriptors.items, plan->count * sizeof *plan->descriptors);
    VECTOR_FREE(&builder.descriptors);
    VECTOR_FREE(&builder.attributes);
    map_free(&builder.tensor_indexes);
    return true;
}
