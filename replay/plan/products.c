#include "replay/plan/products.h"

static double elements_from(const Tensor *tensor, size_t first) {
    double count = 1;
    for (size_t d = first; d < tensor->dims.count; d++) {
        count *= (double)tensor->dims.items[d];
    }
    return count;
}

static double operations_of(const Convolution *convolution) {
    return 2 * elements_from(&convolution->tensors[CONVOLUTION_OUTPUT], 0) *
           elements_from(&convolution->tensors[CONVOLUTION_FILTER], 1);
}

void products_of_convolution(Recipe *recipe, const Convolution *convolution, Arena *scratch) {
    recipe->floating_operations += operations_of(convolution);
    for (size_t t = 0; t < CONVOLUTION_TENSORS; t++) {
        Slice descriptor = slice_of(arena_printf(scratch, "%sDesc", convolution->names[t]));
        for (size_t i = 0; i < recipe->function->argument_count; i++) {
            const ApiArgument *argument = &recipe->function->arguments[i];
            if (argument->kind == ARGUMENT_BUFFER && slice_is_any(descriptor, argument->extent)) {
                recipe->buffers[recipe->call.values[i].index].is_factor = true;
            }
        }
    }
}

// A virtual factor may be computed from any of the buffers.
static void mark_factors(Recipe *recipe, const Graph *graph, const GraphNode *node) {
    for (size_t a = 0; a < node->row->attribute_count; a++) {
        const ApiAttribute *attribute = &node->row->attributes[a];
        const GraphTensor *factor =
            attribute->kind == ATTRIBUTE_TENSOR && attribute->role == ROLE_INPUT
                ? graph_node_tensor(graph, node, attribute->id)
                : NULL;
        for (size_t i = 0; factor != NULL && i < recipe->pack_count; i++) {
            const PackEntry *entry = &recipe->pack[i];
            if (entry->buffer != NO_INDEX && (factor->is_virtual || entry->uid == factor->uid)) {
                recipe->buffers[entry->buffer].is_factor = true;
            }
        }
    }
}

static double operations_of_matmul(const Graph *graph, const GraphNode *node) {
    const GraphTensor *a = graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_ADESC);
    const GraphTensor *c = graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_CDESC);
    return a == NULL || c == NULL || a->shape.dims.count == 0
               ? 0
               : 2 * elements_from(&c->shape, 0) *
                     elements_from(&a->shape, a->shape.dims.count - 1);
}

void products_of_graph(Recipe *recipe, const Graph *graph, Arena *scratch) {
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        Convolution convolution;
        if (convolution_of_node(graph, node, scratch, &convolution)) {
            recipe->floating_operations += operations_of(&convolution);
            mark_factors(recipe, graph, node);
        } else if (node->row->type == API_BACKEND_OPERATION_MATMUL_DESCRIPTOR) {
            recipe->floating_operations += operations_of_matmul(graph, node);
            mark_factors(recipe, graph, node);
        }
    }
}
