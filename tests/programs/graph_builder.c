#include "tests/programs/graph_builder.h"

#include <stdlib.h>

Backend begin(cudnnBackendDescriptorType_t type) {
    Backend descriptor = NULL;
    CHECK(cudnnBackendCreateDescriptor(type, &descriptor));
    return descriptor;
}

Backend finish(Backend descriptor) {
    CHECK(cudnnBackendFinalize(descriptor));
    return descriptor;
}

void set(Backend descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
         int64_t count, const void *values) {
    CHECK(cudnnBackendSetAttribute(descriptor, name, type, count, values));
}

void set_child(Backend descriptor, cudnnBackendAttributeName_t name, Backend child) {
    set(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &child);
}

void set_enum(Backend descriptor, cudnnBackendAttributeName_t name,
              cudnnBackendAttributeType_t type, int value) {
    set(descriptor, name, type, 1, &value);
}

void set_integer(Backend descriptor, cudnnBackendAttributeName_t name, int64_t value) {
    set(descriptor, name, CUDNN_TYPE_INT64, 1, &value);
}

Backend add_tensor(Builder *builder, Shape shape) {
    int rank = shape.dims[3] > 0 ? 4 : 3;
    int64_t strides[4];
    int64_t stride = 1;
    for (int place = rank - 1; place >= 0; place--) {
        int moved = place == rank - 1 ? 1 : place + 1;
        int dimension = shape.channels_last && place > 0 ? moved : place;
        strides[dimension] = stride;
        stride *= shape.dims[dimension];
    }
    Backend tensor = begin(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    set(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &shape.type);
    set(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, rank, shape.dims);
    set(tensor, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, rank, strides);
    set(tensor, CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1, &shape.is_virtual);
    set(tensor, CUDNN_ATTR_TENSOR_REORDERING_MODE, CUDNN_TYPE_TENSOR_REORDERING_MODE, 1,
        &shape.reordering);
    set_integer(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, ++builder->last_uid);
    set_integer(tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 32);
    if (shape.vector > 0) {
        set_integer(tensor, CUDNN_ATTR_TENSOR_VECTOR_COUNT, shape.vector);
        set_integer(tensor, CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION, 1);
    }
    if (!shape.is_virtual) {
        builder->uids[builder->uid_count++] = builder->last_uid;
    }
    return finish(tensor);
}

void add_operation(Builder *builder, Backend operation) {
    builder->operations[builder->operation_count++] = finish(operation);
}

static Backend find_plan(const Builder *builder, Backend graph, cudnnBackendHeurMode_t mode) {
    Backend heuristics = begin(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    set_child(heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    set(heuristics, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode);
    Backend candidates[MOST_ITEMS];
    int64_t count = 0;
    for (int i = 0; i < MOST_ITEMS; i++) {
        candidates[i] = begin(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    }
    CHECK(cudnnBackendGetAttribute(finish(heuristics), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                   CUDNN_TYPE_BACKEND_DESCRIPTOR, MOST_ITEMS, &count, candidates));
    for (int i = 0; i < count && i < MOST_ITEMS; i++) {
        Backend plan = begin(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        set(plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &builder->handle);
        set_child(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, candidates[i]);
        if (cudnnBackendFinalize(plan) == CUDNN_STATUS_SUCCESS) {
            return plan;
        }
    }
    return NULL;
}

// Where the heuristics offer nothing, this makes the log show a refusal.
static Backend plan_first_engine(const Builder *builder, Backend graph) {
    Backend engine = begin(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    set_child(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph);
    set_integer(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 0);
    Backend configuration = begin(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    set_child(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, finish(engine));
    Backend plan = begin(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    set(plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &builder->handle);
    set_child(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, finish(configuration));
    return finish(plan);
}

static void execute(const Builder *builder, Backend plan) {
    int64_t bytes = 0;
    int64_t count = 0;
    CHECK(cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                                   1, &count, &bytes));
    void *workspace = device_zeros((size_t)bytes);
    void *pointers[MOST_ITEMS];
    for (int i = 0; i < builder->uid_count; i++) {
        pointers[i] = buffer();
    }
    Backend pack = begin(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    count = builder->uid_count;
    set(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, builder->uids);
    set(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, pointers);
    set(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace);
    CHECK(cudnnBackendExecute(builder->handle, plan, finish(pack)));
}

void run_graph(Builder *builder) {
    Backend graph = begin(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    set(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
        builder->operation_count, builder->operations);
    if (builder->handle == NULL) {
        finish(graph);
        exit(EXIT_UNSUPPORTED);
    }
    set(graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &builder->handle);
    Backend plan = find_plan(builder, finish(graph), CUDNN_HEUR_MODE_A);
    plan = plan != NULL ? plan : find_plan(builder, graph, CUDNN_HEUR_MODE_FALLBACK);
    execute(builder, plan != NULL ? plan : plan_first_engine(builder, graph));
}
