// The recipe of a call that runs an execution plan on a variant pack.
#include <inttypes.h>

#include "model/graph/graph_reader.h"
#include "replay/plan/backend_plan.h"
#include "replay/plan/graph_contents.h"

enum { LARGEST_VECTOR = 1024 };

typedef struct {
    RecipeStore *store;
    Recipe *recipe;
    const Graph *graph;
    Error *error;
} PackReader;

static bool add_host_value(PackReader *reader, const GraphTensor *tensor, PackEntry *entry) {
    Scalar *value = ARENA_NEW(&reader->store->lasting, Scalar, 1);
    uint64_t bytes = 0;
    if (!tensor_span(&tensor->shape, &bytes) || bytes * 8 > tensor->shape.type->bits ||
        !scalar_encode(tensor->shape.type, tensor->has_value ? tensor->value : 1, value)) {
        return FAIL(reader->error, "tensor %" PRId64 " is passed by value but is no plain scalar",
                    tensor->uid);
    }
    if (!tensor->has_value) {
        recipe_assume(reader->store, reader->recipe,
                      "the value of a by-value tensor is not logged; 1 was used");
    }
    entry->host_value = value;
    return true;
}

static bool size_buffer(PackReader *reader, const GraphTensor *tensor, Buffer *buffer) {
    Tensor shape = tensor->shape;
    int64_t lanes = tensor->vector_count > 1 ? tensor->vector_count : 1;
    if (!tensor_span(&shape, &buffer->bytes) || lanes > LARGEST_VECTOR ||
        __builtin_mul_overflow(buffer->bytes, (uint64_t)lanes, &buffer->bytes)) {
        return FAIL(reader->error,
                    "tensor %" PRId64 " has a negative dimension or stride, or more bytes than 64 "
                    "bits count",
                    tensor->uid);
    }
    if (lanes == 1 && tensor->ragged_offsets == NULL && tensor->reordering == 0 &&
        shape.type->id != API_DATA_BOOLEAN) {
        buffer->shape = tensor_copy(&shape, &reader->store->lasting);
    }
    return graph_contents_choose(reader->graph, tensor, buffer) ||
           FAIL(reader->error,
                "ragged tensor %" PRId64 " is too large for its offsets at full length",
                tensor->uid);
}

static Buffer *add_buffer(PackReader *reader, const Field *field, const char *name) {
    Buffer *buffer = &reader->recipe->buffers[reader->recipe->buffer_count++];
    *buffer = (Buffer){.name = name, .size_exact = true, .size_argument = NO_INDEX};
    if (!buffer_read_address(reader->store, field, buffer)) {
        error_format(reader->error, "the address of %s cannot be read", name);
        return NULL;
    }
    return buffer;
}

static bool add_entry(PackReader *reader, const Field *field, bool graph_is_whole) {
    Slice name = field->name;
    PackEntry *entry = &reader->recipe->pack[reader->recipe->pack_count++];
    *entry = (PackEntry){.buffer = NO_INDEX};
    if (!slice_take(&name, "Uid=") || !slice_take_signed(&name, &entry->uid)) {
        return FAIL(reader->error, "cudnnlog does not know \"%.*s\" in its variant pack",
                    SLICE_ARGS(field->name));
    }
    const GraphTensor *tensor = graph_tensor(reader->graph, entry->uid);
    if (tensor == NULL && !graph_is_whole) {
        return FAIL(reader->error,
                    "its variant pack names tensor %" PRId64 ", which the logged graph lacks; this "
                    "cuDNN leaves some operations and ragged offsets out of the log",
                    entry->uid);
    }
    if (tensor != NULL && tensor->by_value) {
        return field_is_null(field) || add_host_value(reader, tensor, entry);
    }
    entry->buffer = (int)reader->recipe->buffer_count;
    Buffer *buffer = add_buffer(
        reader, field, arena_printf(&reader->store->lasting, "tensor %" PRId64, entry->uid));
    return buffer != NULL &&
           (tensor == NULL || tensor->is_virtual || size_buffer(reader, tensor, buffer));
}

// The workspace is always the last buffer.
static bool read_pack(PackReader *reader, const Field *pack, bool graph_is_whole) {
    size_t count = 0;
    FOR_EACH_FIELD (field, pack) {
        count++;
    }
    if (count > GRAPH_TENSOR_LIMIT) {
        return FAIL(reader->error, "its variant pack has more than %d entries", GRAPH_TENSOR_LIMIT);
    }
    Recipe *recipe = reader->recipe;
    recipe->buffers = ARENA_NEW(&reader->store->lasting, Buffer, count + 1);
    recipe->pack = ARENA_NEW(&reader->store->lasting, PackEntry, count);
    FOR_EACH_FIELD (field, pack) {
        if (!slice_is(field->name, "Workspace") && !add_entry(reader, field, graph_is_whole)) {
            return false;
        }
    }
    const Field *address = field_child(pack, "Workspace");
    Buffer unlogged = {.name = "workspace", .address = ADDRESS_NOT_LOGGED};
    Buffer *workspace = address != NULL ? add_buffer(reader, address, "workspace") : &unlogged;
    if (workspace == NULL) {
        return false;
    }
    workspace->role = ROLE_WORKSPACE;
    workspace->size_exact = false;
    if (address == NULL) {
        recipe->buffers[recipe->buffer_count++] = unlogged;
    }
    return true;
}

// A borrowed pack counts only if it is this graph's.
static bool check_pack_fits(const Recipe *recipe, const Graph *graph, Error *error) {
    for (size_t t = 0; t < graph->tensor_count; t++) {
        bool found = graph->tensors[t]->is_virtual;
        for (size_t i = 0; i < recipe->pack_count; i++) {
            found |= recipe->pack[i].uid == graph->tensors[t]->uid;
        }
        if (!found) {
            return FAIL(error, "its record is cut before the variant pack, and the pack that was "
                               "finalized last is not this graph's");
        }
    }
    return true;
}

// Attention's backward pass adds up dQ with atomics, and so do the sums fused into a product.
static bool sums_atomically(const Graph *graph) {
    size_t products = 0;
    bool sums = false;
    for (size_t n = 0; n < graph->node_count; n++) {
        const char *kind = graph->nodes[n].row->kind;
        products += strstr(kind, "matmul") != NULL || strstr(kind, "convolution") != NULL;
        sums |= slice_is_any(slice_of(kind), "reduction|statistics|batch_norm_backward_weights");
    }
    return products > 2 || (products == 1 && sums);
}

static const char *unsound_input(const Graph *graph) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            const GraphTensor *tensor =
                attribute->kind == ATTRIBUTE_TENSOR && attribute->content == CONTENT_POSITIVE
                    ? graph_node_tensor(graph, node, attribute->id)
                    : NULL;
            if (tensor != NULL && tensor->by_value && tensor->has_value && !(tensor->value >= 0)) {
                return "a logged value that has to be positive, such as epsilon, is not";
            }
        }
    }
    return NULL;
}

bool recipe_read_graph(RecipeStore *store, const Call *call, Recipe *recipe, Error *error) {
    Graph graph;
    if (!graph_read(call, &store->scratch, &graph, error) ||
        !backend_plan_build(&graph, false, &store->lasting, &recipe->backend, error)) {
        return false;
    }
    const Field *arguments = &call_parse_arguments(call, &store->scratch)->root;
    recipe->null_handle = field_is_null(field_child(arguments, "handle"));
    const Field *pack = field_child(arguments, "variantPack");
    bool borrowed = call->parts.items[0].cut && field_child(pack, "Workspace") == NULL;
    if (borrowed) {
        const CallPart *earlier = call_last_part(call, PART_PACK, "");
        if (earlier == NULL || earlier->cut) {
            return FAIL(error, "its record is cut before the variant pack, and the pack's own "
                               "record is not in the log");
        }
        pack = field_first(&call_parse_part(call, earlier, &store->scratch)->root);
    }
    if (pack == NULL || pack->kind != FIELD_BLOCK) {
        return FAIL(error, "its record does not hold the variant pack");
    }
    // Only plain and fused convolutions have this record, and their trees leave nothing out.
    bool is_whole = graph.from_json || call_last_part(call, PART_NESTED, "ExecuteInternal") != NULL;
    PackReader reader = {store, recipe, &graph, error};
    if (!read_pack(&reader, pack, is_whole) ||
        (borrowed && !check_pack_fits(recipe, &graph, error))) {
        return false;
    }
    product_of_graph(recipe, &graph, &store->scratch);
    recipe->sums_atomically = sums_atomically(&graph);
    recipe->unsound_input = unsound_input(&graph);
    return true;
}
