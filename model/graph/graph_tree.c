// Reads an operation graph from the text tree of a record.
#include "model/graph/graph.h"

typedef struct {
    Arena *arena;
    Graph *graph;
    Error *error;
} TreeReader;

static bool read_flag(const Field *tensor, const char *name) {
    int64_t flag = 0;
    return field_integer(field_child(tensor, name), &flag) && flag != 0;
}

// An optional tensor that was not given prints as null, or as a tensor without dimensions.
static bool is_unset_tensor(const Field *field) {
    int64_t rank = 0;
    return field_is_null(field) ||
           (field_integer(field_child(field, "nbDims"), &rank) && rank <= 0);
}

static bool read_tensor(TreeReader *reader, const Field *field, int64_t *uid) {
    GraphTensor tensor = {
        .vector_count = 1,
        .vector_dimension = -1,
        .is_virtual = read_flag(field, "isVirtual"),
        .by_value = read_flag(field, "isByVal"),
    };
    if (!tensor_read(field, reader->arena, &tensor.shape) ||
        !field_integer(field_child(field, "uid"), &tensor.uid) ||
        !field_integer(field_child(field, "alignmentInBytes"), &tensor.alignment)) {
        return FAIL(reader->error, "the tensor %.*s of its graph cannot be read",
                    SLICE_ARGS(field->name));
    }
    field_integer(field_child(field, "vectCount"), &tensor.vector_count);
    field_integer(field_child(field, "vectDim"), &tensor.vector_dimension);
    tensor.has_value = field_real(field_child(field, "value"), &tensor.value);
    *uid = tensor.uid;
    return graph_add_tensor(reader->graph, reader->arena, tensor, reader->error) != NULL;
}

// `first` and, for a list, its later namesakes.
static bool read_tensors(TreeReader *reader, const Field *first, bool is_list, GraphValue *value) {
    size_t most = 0;
    for (const Field *field = first; field != NULL; field = field->next) {
        most++;
    }
    int64_t *uids = ARENA_NEW(reader->arena, int64_t, most);
    size_t count = 0;
    for (const Field *field = first; field != NULL; field = is_list ? field->next : NULL) {
        if (slice_same(field->name, first->name) && !is_unset_tensor(field) &&
            !read_tensor(reader, field, &uids[count++])) {
            return false;
        }
    }
    *value = (GraphValue){.present = count > 0, .integers = {uids, count}};
    return true;
}

static const Field *find_field(const Field *owner, const char *names) {
    Slice place = slice_of(names);
    uint64_t index = 0;
    if (!slice_take(&place, "#") || !slice_take_unsigned(&place, &index)) {
        return field_child(owner, names);
    }
    const Field *field = field_first(owner);
    for (; field != NULL && index > 0; index--) {
        field = field->next;
    }
    return field;
}

static bool read_attribute(TreeReader *reader, const Field *owner, const ApiAttribute *attribute,
                           GraphValue *value) {
    const Field *field = attribute->tree != NULL ? find_field(owner, attribute->tree) : NULL;
    if (field == NULL) {
        return true;
    }
    switch (attribute->kind) {
    case ATTRIBUTE_TENSOR:
    case ATTRIBUTE_TENSORS:
        return read_tensors(reader, field, attribute->kind == ATTRIBUTE_TENSORS, value);
    case ATTRIBUTE_INTEGER:
        value->present = field_integer(field, &value->integer);
        break;
    case ATTRIBUTE_REAL:
        value->present = field_real(field, &value->real);
        break;
    case ATTRIBUTE_INTEGERS:
        value->present = field_integers(field, reader->arena, &value->integers);
        break;
    }
    return value->present ||
           FAIL(reader->error, "%.*s in its graph cannot be read", SLICE_ARGS(field->name));
}

static bool read_node(TreeReader *reader, const Field *field) {
    GraphNode *node = graph_add_node(reader->graph, reader->arena, field->type, reader->error);
    if (node == NULL) {
        return false;
    }
    const ApiOperation *row = node->row;
    for (size_t i = 0; row != NULL && i < row->attribute_count; i++) {
        const ApiAttribute *attribute = &row->attributes[i];
        const Field *owner = attribute->inner ? field_child(field, row->inner_tree) : field;
        if (!read_attribute(reader, owner, attribute, &node->values[i])) {
            return false;
        }
    }
    return true;
}

bool graph_read_tree(const Field *operation_graph, Arena *arena, Graph *graph, Error *error) {
    TreeReader reader = {arena, graph, error};
    FOR_EACH_FIELD (field, operation_graph) {
        bool is_operation = slice_starts_with(field->type, "CUDNN_BACKEND_OPERATION_") ||
                            slice_is(field->name, "operation");
        if (is_operation && field->kind != FIELD_BLOCK) {
            return FAIL(error, "this cuDNN does not log the contents of its %.*s",
                        SLICE_ARGS(field->type));
        }
        if (is_operation && !read_node(&reader, field)) {
            return false;
        }
    }
    return graph->node_count > 0 || FAIL(error, "its record does not hold the operation graph");
}

bool graph_read_piece(const Field *descriptor, Arena *arena, Graph *graph, Error *error) {
    TreeReader reader = {arena, graph, error};
    int64_t uid = 0;
    if (slice_is(descriptor->type, "CUDNN_BACKEND_TENSOR_DESCRIPTOR")) {
        return read_tensor(&reader, descriptor, &uid);
    }
    if (slice_starts_with(descriptor->type, "CUDNN_BACKEND_OPERATION_")) {
        return read_node(&reader, descriptor);
    }
    return FAIL(error, "a %.*s is not rebuilt on its own", SLICE_ARGS(descriptor->type));
}
