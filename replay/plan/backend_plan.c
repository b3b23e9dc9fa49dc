#include "replay/plan/backend_plan.h"

#include <inttypes.h>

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
    bool wide = type == API_TYPE_INT64 || type == API_TYPE_FRACTION;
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

// Factors are given as floats, but for a graph of doubles.
static void add_real(Builder *builder, int id, int type, double value) {
    const Graph *graph = builder->graph;
    if (graph->tensor_count > 0 && graph->tensors[0]->shape.type->id == API_DATA_DOUBLE) {
        type = API_TYPE_DOUBLE;
    }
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

static void add_node_values(Builder *builder, const GraphNode *node, bool inner) {
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        const GraphValue *value = &node->values[i];
        if (!value->present || attribute->inner != inner || attribute->id == NOT_SETTABLE) {
            continue;
        }
        switch (attribute->kind) {
        case ATTRIBUTE_TENSOR:
        case ATTRIBUTE_TENSORS:
            add_tensors(builder, attribute->id, value->integers);
            break;
        case ATTRIBUTE_INTEGER:
            // Flags are off unless they are set, and older libraries do not know them all.
            if (attribute->type != API_TYPE_BOOLEAN || value->integer != 0) {
                add_integer(builder, attribute->id, attribute->type, value->integer);
            }
            break;
        case ATTRIBUTE_REAL:
            add_real(builder, attribute->id, attribute->type, value->real);
            break;
        case ATTRIBUTE_INTEGERS:
            if (attribute->count_id != 0) {

                add_integer(builder, attribute->count_id, API_TYPE_INT64,
                            (int64_t)value->integers.count);
            }
            add_integers(builder, attribute->id, attribute->type, value->integers);
            break;
        }
    }
}

static size_t describe_node(Builder *builder, const GraphNode *node) {
    if (node->row->inner_tree != NULL) {
        add_node_values(builder, node, true);
        size_t inner = finish_descriptor(builder, node->row->inner_type);
        add_children(builder, node->row->inner_attribute, &inner, 1);
    }
    add_node_values(builder, node, false);
    return finish_descriptor(builder, node->row->type);
}

static size_t describe_graph(Builder *builder) {
    const Graph *graph = builder->graph;
    size_t operations[GRAPH_NODE_LIMIT];
    for (size_t n = 0; n < graph->node_count; n++) {
        operations[n] = describe_node(builder, &graph->nodes[n]);
    }
    add_children(builder, API_ATTR_OPERATIONGRAPH_OPS, operations, graph->node_count);
    add_handle(builder, API_ATTR_OPERATIONGRAPH_HANDLE);
    if (graph->dynamic_shapes) {
        add_integer(builder, API_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED, API_TYPE_BOOLEAN,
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

static bool check_known(const Graph *graph, Error *error) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        if (node->row == NULL) {
            return FAIL(error, "cudnnlog does not know the graph operation %s", node->logged_type);
        }
        if (node->unknown_attribute != NULL) {
            return FAIL(error, "cudnnlog does not know the attribute \"%s\" of %s",
                        node->unknown_attribute, node->logged_type);
        }
    }
    for (size_t i = 0; i < graph->tensor_count; i++) {
        const GraphTensor *tensor = graph->tensors[i];
        if (tensor->shape.type == NULL) {
            return FAIL(error, "tensor %" PRId64 " has a data type that cudnnlog does not know",
                        tensor->uid);
        }
        if (tensor->ragged_offsets != NULL && tensor->ragged_offsets->ragged_offsets != NULL) {
            return FAIL(error, "the offsets of tensor %" PRId64 " are ragged too", tensor->uid);
        }
    }
    return true;
}

bool backend_plan_build(const Graph *graph, bool heuristics, Arena *arena, BackendPlan *plan,
                        Error *error) {
    if (!check_known(graph, error)) {
        return false;
    }
    Builder builder = {.graph = graph, .arena = arena};
    describe_tensors(&builder);
    plan->graph_index = describe_graph(&builder);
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
