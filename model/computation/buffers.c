#include "model/computation/buffers.h"

#include "model/graph/graph_reader.h"

#include <inttypes.h>

enum { MOST_BYTES = 8 * 1024 * 1024, MOST_BUFFERS = 256 };

static void set_shape(CallBuffer *buffer, const Tensor *tensor) {
    uint64_t elements = 0;
    if (!tensor_span(tensor, &buffer->bytes)) {
        buffer->bytes = 0;
        return;
    }
    buffer->alignment = (api_data_type(tensor->type->lane)->bits + 7) / 8;
    buffer->dense = tensor_elements(tensor, &elements) && elements <= UINT64_MAX / 256 &&
                    elements * tensor->type->bits == buffer->bytes * 8 &&
                    tensor->type->id != API_DATA_BOOLEAN;
}

static CallBuffer *add_buffer(BufferCatalog *catalog, CallBufferList *list, const Field *field,
                              Slice name) {
    CallBuffer *buffer = &list->items[list->count++];
    *buffer = (CallBuffer){
        .name = arena_copy(&catalog->lasting, name),
        .is_null = field_is_null(field),
        .address = addresses_index_of(catalog->addresses, field->value.data),
        .alignment = 1,
    };
    return buffer;
}

static void add_legacy_buffers(BufferCatalog *catalog, const ApiFunction *row,
                               const Field *arguments, CallBufferList *list) {
    for (size_t i = 0; i < row->argument_count; i++) {
        const ApiArgument *argument = &row->arguments[i];
        const Field *field =
            argument->kind == ARGUMENT_BUFFER ? field_child(arguments, argument->name) : NULL;
        if (field == NULL) {
            continue;
        }
        CallBuffer *buffer = add_buffer(catalog, list, field, field->name);
        const Field *extent = field_at(arguments, argument->extent);
        Tensor tensor;
        buffer->role = argument->role;
        if (field_unsigned(extent, &buffer->bytes)) {
            buffer->dense = true;
        } else if (tensor_read(extent, &catalog->scratch, &tensor)) {
            set_shape(buffer, &tensor);
            // Sequences may be shorter than their descriptor's longest.
            buffer->dense &= field_child(extent, "seqLengthArray") == NULL;
        }
    }
}

static Role role_in_graph(const Graph *graph, int64_t uid) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            if (attribute->kind == ATTRIBUTE_TENSOR && attribute->role != ROLE_INPUT &&
                node->values[i].present && node->values[i].integers.items[0] == uid) {
                return attribute->role;
            }
        }
    }
    return ROLE_INPUT;
}

static void add_graph_buffers(BufferCatalog *catalog, const Call *call, const Field *arguments,
                              CallBufferList *list) {
    Graph graph;
    if (!graph_read(call, &catalog->scratch, &graph, &(Error){""})) {
        return;
    }
    FOR_EACH_FIELD (field, field_child(arguments, "variantPack")) {
        Slice name = field->name;
        int64_t uid = 0;
        const GraphTensor *tensor = slice_take(&name, "Uid=") && slice_take_signed(&name, &uid)
                                        ? graph_tensor(&graph, uid)
                                        : NULL;
        if (tensor == NULL || tensor->by_value || tensor->is_virtual ||
            list->count == MOST_BUFFERS) {
            continue;
        }
        CallBuffer *buffer =
            add_buffer(catalog, list, field,
                       slice_of(arena_printf(&catalog->scratch, "tensor %" PRId64, uid)));
        buffer->role = role_in_graph(&graph, uid);
        set_shape(buffer, &tensor->shape);
        buffer->alignment = tensor->alignment > 0 ? (uint64_t)tensor->alignment : 1;
        // Only the JSON tells whether a tensor is ragged, and so shorter than its shape.
        buffer->dense &=
            tensor->ragged_offsets == NULL && (graph.from_json || graph.node_count <= 4);
    }
}

CallBufferList buffers_of_call(BufferCatalog *catalog, const Call *call, uint64_t hash,
                               const AddressList *addresses) {
    const ApiFunction *row = call->place.function->row;
    catalog->addresses = addresses;
    CallBufferList *list = map_get(&catalog->by_text, hash);
    if (list != NULL || row == NULL) {
        return list != NULL ? *list : (CallBufferList){0};
    }
    if (catalog->lasting.total > MOST_BYTES) {
        arena_reset(&catalog->lasting);
        map_free(&catalog->by_text);
    }
    arena_reset(&catalog->scratch);
    CallBuffer found[MOST_BUFFERS];
    list = ARENA_NEW(&catalog->lasting, CallBufferList, 1);
    list->items = found;
    const Field *arguments = &call_parse_arguments(call, &catalog->scratch)->root;
    if (row->reissue == REISSUE_GRAPH) {
        add_graph_buffers(catalog, call, arguments, list);
    } else {
        add_legacy_buffers(catalog, row, arguments, list);
    }
    list->items = memcpy(ARENA_NEW(&catalog->lasting, CallBuffer, list->count), found,
                         list->count * sizeof *found);
    map_put(&catalog->by_text, hash, list);
    return *list;
}

CallBufferList buffers_of_computation(BufferCatalog *catalog, const Call *call,
                                      OperationCatalog *operations) {
    catalog_operation(operations, call);
    return buffers_of_call(catalog, call, operations->hash, &operations->addresses);
}

uint64_t buffer_address(const BufferCatalog *catalog, const CallBuffer *buffer) {
    return buffer->address >= 0 ? catalog->addresses->items[buffer->address].value : 0;
}

void buffer_catalog_free(BufferCatalog *catalog) {
    arena_free(&catalog->lasting);
    arena_free(&catalog->scratch);
    map_free(&catalog->by_text);
}
