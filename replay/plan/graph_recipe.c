#include "replay/plan/graph_recipe.h"

#include <inttypes.h>

#include "model/patterns/tensor_names.h"
#include "replay/plan/backend_plan.h"
#include "replay/plan/graph_assumptions.h"
#include "replay/plan/graph_contents.h"
#include "replay/plan/products.h"

enum { LARGEST_VECTOR = 1024 };

typedef struct {
    RecipeStore *store;
    Recipe *recipe;
    const CallValues *values;
    Error *error;
} PackReader;

static const char *label_of(const PackReader *reader, const GraphTensor *tensor) {
    return tensor_label(reader->values->graph, tensor, &reader->store->scratch);
}

static bool add_host_value(PackReader *reader, const GraphTensor *tensor, PackEntry *entry) {
    Scalar *value = ARENA_NEW(&reader->store->lasting, Scalar, 1);
    uint64_t bytes = 0;
    if (!tensor_span(&tensor->shape, &bytes) || bytes * 8 > tensor->shape.type->bits ||
        !graph_tensor_encode(tensor, value)) {
        return FAIL(reader->error, "%s is passed by value but is no plain scalar",
                    label_of(reader, tensor));
    }
    if (!tensor->has_value) {
        assumptions_add(&reader->recipe->assumptions,
                        "the value of a by-value tensor is not logged; 1 was used");
    }
    entry->host_value = value;
    entry->name = call_values_tensor_name(reader->values, tensor->uid, &reader->store->lasting);
    return true;
}

static bool size_buffer(PackReader *reader, const GraphTensor *tensor, Buffer *buffer) {
    Tensor shape = tensor->shape;
    int64_t lanes = tensor->vector_count > 1 ? tensor->vector_count : 1;
    if (!tensor_span(&shape, &buffer->bytes) || lanes > LARGEST_VECTOR ||
        __builtin_mul_overflow(buffer->bytes, (uint64_t)lanes, &buffer->bytes)) {
        return FAIL(reader->error,
                    "%s has a negative dimension or stride, or more bytes than 64 "
                    "bits count",
                    label_of(reader, tensor));
    }
    buffer->role = graph_tensor_role(reader->values->graph, tensor->uid);
    if (lanes == 1 && tensor->ragged_offsets == NULL && tensor->reordering == 0 &&
        shape.type->id != API_DATA_BOOLEAN) {
        buffer->shape = tensor_copy(&shape, &reader->store->lasting);
    }
    return graph_contents_choose(reader->values->graph, tensor, buffer) ||
           FAIL(reader->error, "ragged %s is too large for its offsets at full length",
                label_of(reader, tensor));
}

static Buffer *add_buffer(PackReader *reader, const Argument *pointer, const char *name) {
    Buffer *buffer = &reader->recipe->buffers[reader->recipe->buffer_count++];
    *buffer = (Buffer){
        .name = name, .address = ADDRESS_NOT_LOGGED, .size_exact = true, .size_argument = NO_INDEX};
    if (pointer != NULL && !buffer_set_address(buffer, pointer)) {
        error_format(reader->error, "the address of %s cannot be read", name);
        return NULL;
    }
    return buffer;
}

static bool add_entry(PackReader *reader, const BoundTensor *bound) {
    PackEntry *entry = &reader->recipe->pack[reader->recipe->pack_count++];
    *entry = (PackEntry){bound->uid, .buffer = NO_INDEX};
    const GraphTensor *tensor = graph_tensor(reader->values->graph, entry->uid);
    if (tensor == NULL && !reader->values->graph_is_whole) {
        return FAIL(reader->error,
                    "its variant pack names tensor %" PRId64 ", which the logged graph lacks; this "
                    "cuDNN leaves some operations and ragged offsets out of the log",
                    entry->uid);
    }
    if (tensor != NULL && tensor->by_value) {
        return bound->pointer->is_null || add_host_value(reader, tensor, entry);
    }
    entry->buffer = (int)reader->recipe->buffer_count;
    Buffer *buffer =
        add_buffer(reader, bound->pointer,
                   call_values_tensor_name(reader->values, entry->uid, &reader->store->lasting));
    return buffer != NULL &&
           (tensor == NULL || tensor->is_virtual || size_buffer(reader, tensor, buffer));
}

static bool is_in_pack(const VariantPack *pack, int64_t uid) {
    for (size_t i = 0; i < pack->count; i++) {
        if (pack->tensors[i].uid == uid) {
            return true;
        }
    }
    return false;
}

// A by-value tensor that the variant pack lacks is a constant, whose value only the JSON has.
static bool add_constants(PackReader *reader, const VariantPack *pack) {
    const Graph *graph = reader->values->graph;
    for (size_t i = 0; i < graph->tensor_count; i++) {
        const GraphTensor *tensor = graph->tensors[i];
        if (!tensor->by_value || tensor->is_virtual || is_in_pack(pack, tensor->uid)) {
            continue;
        }
        if (!graph->from_json && !reader->values->graph_is_whole) {
            return FAIL(reader->error,
                        "%s may be a constant, and the log lacks the JSON record "
                        "that would have its value",
                        label_of(reader, tensor));
        }
        if (tensor->is_constant) {
            PackEntry *entry = &reader->recipe->pack[reader->recipe->pack_count++];
            *entry = (PackEntry){tensor->uid, .buffer = NO_INDEX, .is_constant = true};
            if (!add_host_value(reader, tensor, entry)) {
                return false;
            }
        }
    }
    return true;
}

// The workspace is always the last buffer.
static bool read_pack(PackReader *reader, const VariantPack *pack) {
    if (pack->unreadable != NULL) {
        return FAIL(reader->error, "%s", pack->unreadable);
    }
    Recipe *recipe = reader->recipe;
    recipe->buffers = ARENA_NEW(&reader->store->lasting, Buffer, pack->count + 1);
    recipe->pack = ARENA_NEW(&reader->store->lasting, PackEntry,
                             pack->count + reader->values->graph->tensor_count);
    for (size_t i = 0; i < pack->count; i++) {
        if (!add_entry(reader, &pack->tensors[i])) {
            return false;
        }
    }
    if (!add_constants(reader, pack)) {
        return false;
    }
    Buffer *workspace = add_buffer(reader, pack->workspace, "workspace");
    if (workspace == NULL) {
        return false;
    }
    workspace->role = ROLE_WORKSPACE;
    workspace->size_exact = false;
    workspace->bytes = workspace->is_null ? 0 : reader->values->recorded.workspace;
    recipe->knows_workspace = reader->values->recorded.has_workspace;
    return true;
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

static void keep_overrides(const RecordedExecution *recorded, Arena *arena, Recipe *recipe) {
    ShapeOverride *overrides = ARENA_NEW(arena, ShapeOverride, recorded->override_count);
    for (size_t i = 0; i < recorded->override_count; i++) {
        const ShapeOverride *given = &recorded->overrides[i];
        overrides[i] = (ShapeOverride){given->uid, integers_copy(given->dims, arena),
                                       integers_copy(given->strides, arena)};
    }
    recipe->overrides = overrides;
    recipe->override_count = recorded->override_count;
}

bool graph_recipe_read(RecipeStore *store, const CallValues *values, Recipe *recipe, Error *error) {
    const Graph *graph = values->graph;
    if (graph == NULL || values->unreadable != NULL) {
        return FAIL(error, "%s", values->unreadable);
    }
    if (values->assumption != NULL) {
        assumptions_add(&recipe->assumptions, values->assumption);
    }
    const Graph *declared = values->recorded.declared_graph;
    if (!backend_plan_build(declared != NULL ? declared : graph, false, &store->lasting,
                            &recipe->backend, error) ||
        !read_pack(&(PackReader){store, recipe, values, error}, &values->pack)) {
        return false;
    }
    graph_assumptions_add(graph, &store->lasting, &recipe->assumptions);
    keep_overrides(&values->recorded, &store->lasting, recipe);
    if (graph->override_shapes && !values->recorded.knows_shapes) {
        shape_overrides_assume(&recipe->assumptions);
    }
    recipe->null_handle = argument_is_null(argument_child(values->arguments, "handle"));
    products_of_graph(recipe, graph, &store->scratch);
    recipe->unsound_input = unsound_input(graph);
    return true;
}
