#include "model/sources/frontend_tensors.h"

#include <stdio.h>

const LoggedJson *frontend_member(const LoggedJson *object, const char *name) {
    const LoggedJson *member = logged_json_member(object, slice_of(name));
    return member != NULL && member->kind == LOGGED_WORD && slice_is(member->text, "null") ? NULL
                                                                                           : member;
}

Integers frontend_integers(const LoggedJson *list, Arena *arena) {
    if (list == NULL || list->count > TENSOR_RANK_LIMIT) {
        return (Integers){0};
    }
    int64_t *items = ARENA_NEW(arena, int64_t, list->count);
    size_t count = 0;
    FOR_EACH_JSON (item, list) {
        if (!logged_json_integer(item, &items[count++])) {
            return (Integers){0};
        }
    }
    return (Integers){items, count};
}

bool frontend_real(const LoggedJson *item, double *value) {
    if (item == NULL || item->kind != LOGGED_STRING) {
        return logged_json_real(item, value);
    }
    Slice digits = item->text;
    uint64_t bits = 0;
    if (digits.size != 8 || !slice_take_hex(&digits, &bits) || digits.size > 0) {
        return false;
    }
    float number = 0;
    memcpy(&number, &(uint32_t){(uint32_t)bits}, sizeof number);
    *value = number;
    return true;
}

int64_t frontend_constant(const char *prefix, Slice name) {
    char full[96];
    int64_t number = -1;
    snprintf(full, sizeof full, "%s%.*s", prefix, SLICE_ARGS(name));
    return api_constant(slice_of(full), &number) ? number : -1;
}

static const DataType *type_at(const LoggedJson *object, const char *name) {
    return api_data_type(frontend_constant("CUDNN_DATA_", frontend_text(object, name)));
}

static const LoggedJson *listed_tensor(const FrontendTensors *tensors, Slice reference) {
    FOR_EACH_JSON (item, tensors->listed) {
        if (slice_same(tensors->listed->kind == LOGGED_ARRAY ? frontend_text(item, "uid")
                                                             : item->name,
                       reference)) {
            return item;
        }
    }
    return NULL;
}

// The one after `skipped` others of its name. In version 2.0 the reference is the uid.
static const CreatedTensor *created_tensor(const FrontendTensors *tensors, Slice reference,
                                           size_t skipped) {
    int64_t uid = 0;
    bool by_uid = tensors->listed->kind == LOGGED_ARRAY && slice_take_signed(&reference, &uid);
    for (size_t i = 0; i < tensors->created.count; i++) {
        const CreatedTensor *created = &tensors->created.items[i];
        if ((by_uid ? created->tensor.uid == uid : slice_is(reference, created->name)) &&
            skipped-- == 0) {
            return created;
        }
    }
    return NULL;
}

static GraphTensor read_listed(const LoggedJson *object, Arena *arena) {
    GraphTensor tensor = GRAPH_TENSOR_DEFAULTS;
    tensor.shape = (Tensor){type_at(object, "data_type"),
                            frontend_integers(frontend_member(object, "dim"), arena),
                            frontend_integers(frontend_member(object, "stride"), arena)};
    tensor.is_virtual = slice_is(frontend_text(object, "is_virtual"), "true");
    tensor.by_value = slice_is(frontend_text(object, "is_pass_by_value"), "true");
    tensor.has_value = frontend_real(
        frontend_member(frontend_member(object, "pass_by_value"), "value"), &tensor.value);
    logged_json_integer(frontend_member(object, "uid"), &tensor.uid);
    logged_json_integer(frontend_member(object, "alignment"), &tensor.alignment);
    logged_json_integer(frontend_member(object, "ragged_offset_multiplier"),
                        &tensor.ragged_multiplier);
    int64_t reordering =
        frontend_constant("CUDNN_TENSOR_REORDERING_", frontend_text(object, "reordering_type"));
    tensor.reordering = reordering > 0 ? reordering : 0;
    FOR_EACH_JSON (item, object) {
        if (!slice_is_any(item->name,
                          "name|data_type|dim|stride|is_virtual|is_pass_by_value|"
                          "pass_by_value|uid|uid_assigned|alignment|reordering_type|"
                          "ragged_offset_uid|ragged_offset_name|ragged_offset_multiplier")) {
            unknown_attribute_add(&tensor.unknown, arena, item->name, item->text, true);
        }
    }
    return tensor;
}

// The JSON's own shape stands, since attention has transposed K by the time that it is created.
static void complete(GraphTensor *tensor, const GraphTensor *created, Arena *arena) {
    Tensor shape = tensor_copy(&created->shape, arena);
    tensor->uid = created->uid;
    if (shape.dims.count == 0 || shape.dims.count != shape.strides.count) {
        return;
    }
    tensor->alignment = created->alignment;
    tensor->is_virtual = created->is_virtual;
    tensor->shape.type = tensor->shape.type != NULL ? tensor->shape.type : shape.type;
    if (tensor->shape.dims.count == 0 || tensor->shape.strides.count == 0) {
        tensor->shape = (Tensor){tensor->shape.type, shape.dims, shape.strides};
    }
}

static GraphTensor *add(FrontendTensors *tensors, GraphTensor tensor, Slice reference, Slice name) {
    // A uid that the program has not set is 0.
    for (int64_t spare = -1; graph_tensor(tensors->builder->graph, tensor.uid) != NULL; spare--) {
        tensor.uid = spare - (int64_t)tensors->references.count;
    }
    GraphTensor *added = graph_add_tensor(tensors->builder, &tensor);
    if (added != NULL) {
        VECTOR_PUSH(&tensors->references, reference);
        VECTOR_PUSH(&tensors->names, arena_copy(tensors->builder->arena, name));
    }
    return added;
}

// Version 1.0 leaves ragged offsets out of the JSON, and no node of either version refers to them.
static const GraphTensor *offsets_of(FrontendTensors *tensors, const LoggedJson *object,
                                     const CreatedTensor *created) {
    Arena *arena = tensors->builder->arena;
    const LoggedJson *listed = frontend_member(object, "ragged_offset_uid");
    int64_t uid = created != NULL ? created->offsets_uid : 0;
    if (!logged_json_integer(listed, &uid) && (created == NULL || !created->is_ragged)) {
        return NULL;
    }
    const GraphTensor *known = graph_tensor(tensors->builder->graph, uid);
    for (size_t i = 0; known == NULL && i < tensors->created.count; i++) {
        const CreatedTensor *offsets = &tensors->created.items[i];
        if (offsets->tensor.uid == uid) {
            GraphTensor tensor = GRAPH_TENSOR_DEFAULTS;
            complete(&tensor, &offsets->tensor, arena);
            return add(tensors, tensor, (Slice){0}, slice_of(offsets->name));
        }
    }
    object = known == NULL && listed != NULL ? listed_tensor(tensors, listed->text) : NULL;
    return object != NULL ? add(tensors, read_listed(object, arena), listed->text,
                                frontend_text(object, "name"))
                          : known;
}

// How many tensors have that reference. `last` gets the index of the last one, if there is any.
static size_t count_references(const FrontendTensors *tensors, Slice reference, size_t *last) {
    size_t count = 0;
    for (size_t t = 0; reference.data != NULL && t < tensors->references.count; t++) {
        if (tensors->references.items[t].data != NULL &&
            slice_same(tensors->references.items[t], reference)) {
            *last = t;
            count++;
        }
    }
    return count;
}

// Version 1.0 lists only the first tensor of each name, and the results of operations without a
// name are all called alike. An input then means the latest of them.
GraphTensor *frontend_tensor_at(FrontendTensors *tensors, const LoggedJson *port, bool is_output) {
    size_t last = 0;
    size_t earlier = count_references(tensors, port->text, &last);
    GraphTensor *known = earlier > 0 ? tensors->builder->graph->tensors[last] : NULL;
    if (known != NULL && (!is_output || tensors->listed->kind == LOGGED_ARRAY)) {
        return known;
    }
    Arena *arena = tensors->builder->arena;
    const LoggedJson *object = listed_tensor(tensors, port->text);
    if (object == NULL) {
        error_format(tensors->builder->error,
                     "one of its operations has a tensor that it does not list");
        return NULL;
    }
    GraphTensor tensor = read_listed(known == NULL ? object : NULL, arena);
    tensor.is_virtual |= known != NULL;
    tensors->reuses_a_name |= known != NULL;
    const CreatedTensor *created = created_tensor(tensors, port->text, earlier);
    if (created != NULL) {
        complete(&tensor, &created->tensor, arena);
    }
    GraphTensor *added = add(tensors, tensor, port->text, frontend_text(object, "name"));
    if (added != NULL) {
        added->ragged_offsets = offsets_of(tensors, object, created);
    }
    return added;
}

static bool is_read(const Graph *graph, int64_t uid) {
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            if (attribute->kind == ATTRIBUTE_TENSOR && attribute->role == ROLE_INPUT &&
                node->values[i].present && node->values[i].integers.items[0] == uid) {
                return true;
            }
        }
    }
    return false;
}

bool frontend_tensors_finish(FrontendTensors *tensors) {
    const Graph *graph = tensors->builder->graph;
    bool are_distinct = true;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        GraphTensor *tensor = graph->tensors[t];
        Slice reference = tensors->references.items[t];
        size_t last = 0;
        size_t count = count_references(tensors, reference, &last);
        if (count > 1 && !is_read(graph, tensor->uid)) {
            are_distinct &= last == t;
            tensor->is_virtual = false;
        }
        are_distinct &= count == 0 || created_tensor(tensors, reference, count) == NULL;
        if (tensor->shape.type == NULL) {
            tensor->shape.type = type_at(
                tensors->context, tensor->is_virtual ? "intermediate_data_type" : "io_data_type");
        }
        if (tensor->shape.strides.count != tensor->shape.dims.count) {
            tensor->shape.strides =
                packed_strides(tensor->shape.dims, true, tensors->builder->arena);
        }
    }
    return are_distinct;
}
