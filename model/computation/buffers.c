#include "model/computation/buffers.h"

// Looking for overlaps takes time with the square of this number.
enum { MOST_BUFFERS = 256 };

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

static CallBuffer *add_buffer(BufferList *list, const Argument *pointer, const char *name) {
    CallBuffer *buffer = &list->items[list->count++];
    *buffer = (CallBuffer){
        .name = name,
        .is_null = pointer->is_null,
        .address = pointer->address_index,
        .alignment = 1,
    };
    return buffer;
}

// Most other buffers of the legacy API may be left out.
static bool is_required(const Argument *pointer, Role role) {
    return role == ROLE_WORKSPACE ||
           slice_is_any(slice_without_suffix(pointer->name, "Data"),
                        "x|y|w|dx|dy|dw|src|dest|srcDest|srcDiff|destDiff|weightSpace|bnScale");
}

static BufferList legacy_buffers(const ApiFunction *row, const Argument *arguments, Arena *arena) {
    BufferList list = {ARENA_NEW(arena, CallBuffer, row->argument_count), 0};
    for (size_t i = 0; i < row->argument_count; i++) {
        const ApiArgument *argument = &row->arguments[i];
        const Argument *pointer =
            argument->kind == ARGUMENT_BUFFER ? argument_child(arguments, argument->name) : NULL;
        if (pointer == NULL) {
            continue;
        }
        CallBuffer *buffer = add_buffer(&list, pointer, arena_copy(arena, pointer->name));
        const Argument *extent = argument_at(arguments, argument->extent);
        Tensor tensor;
        buffer->role = api_argument_role(argument, arguments);
        buffer->is_required = is_required(pointer, buffer->role);
        if (argument_unsigned(extent, &buffer->bytes)) {
            buffer->dense = true;
        } else if (tensor_of_descriptor(extent, arena, &tensor)) {
            set_shape(buffer, &tensor);
            // Sequences may be shorter than their descriptor's longest.
            buffer->dense &= argument_child(extent, "seqLengthArray") == NULL;
        }
    }
    return list;
}

Role graph_tensor_role(const Graph *graph, int64_t uid) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            Integers uids = node->values[i].integers;
            for (size_t k = 0; attribute->role != ROLE_INPUT && k < uids.count; k++) {
                if (uids.items[k] == uid) {
                    return graph_node_accumulates(node) ? ROLE_UPDATE : attribute->role;
                }
            }
        }
    }
    return ROLE_INPUT;
}

static BufferList graph_buffers(const CallValues *values, Arena *arena) {
    const Graph *graph = values->graph;
    BufferList list = {ARENA_NEW(arena, CallBuffer, values->pack.count), 0};
    for (size_t i = 0; i < values->pack.count && list.count < MOST_BUFFERS; i++) {
        const BoundTensor *bound = &values->pack.tensors[i];
        const GraphTensor *tensor = graph_tensor(graph, bound->uid);
        if (tensor == NULL || tensor->by_value || tensor->is_virtual) {
            continue;
        }
        CallBuffer *buffer =
            add_buffer(&list, bound->pointer, call_values_tensor_name(values, bound->uid, arena));
        buffer->role = graph_tensor_role(graph, bound->uid);
        buffer->is_required = true;
        set_shape(buffer, &tensor->shape);
        buffer->alignment = tensor->alignment > 0 ? (uint64_t)tensor->alignment : 1;
        // Only the JSON tells whether a tensor is ragged, and so shorter than its shape.
        buffer->dense &=
            tensor->ragged_offsets == NULL && (graph->from_json || graph->node_count <= 4);
    }
    return list;
}

BufferList buffers_of_values(const CallValues *values, Arena *arena) {
    if (values->graph != NULL) {
        return graph_buffers(values, arena);
    }
    const ApiFunction *row = values->function->row;
    return row != NULL ? legacy_buffers(row, values->arguments, arena) : (BufferList){0};
}

BufferList buffers_copy(BufferList buffers, Arena *arena) {
    BufferList copy = {ARENA_NEW(arena, CallBuffer, buffers.count), buffers.count};
    for (size_t i = 0; i < buffers.count; i++) {
        copy.items[i] = buffers.items[i];
        copy.items[i].name = arena_copy(arena, slice_of(buffers.items[i].name));
    }
    return copy;
}

// The two APIs name and order their buffers differently, so a buffer counts by its size and role.
uint64_t buffers_misalignment(BufferList buffers, const AddressList *addresses) {
    uint64_t sum = 0;
    for (const CallBuffer *buffer = buffers.items; buffers.count-- > 0; buffer++) {
        uint64_t alignment = buffer_alignment(buffer, addresses);
        if (alignment < VECTOR_ALIGNMENT && buffer->role != ROLE_WORKSPACE) {
            sum += hash_number(hash_number(alignment, buffer->role), buffer->bytes);
        }
    }
    return sum;
}
