#include "replay/plan/products.h"

#include "model/computation/work.h"

void products_of_convolution(Recipe *recipe, const Convolution *convolution, Arena *scratch) {
    recipe->floating_operations += convolution_floating_operations(convolution);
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

void products_of_graph(Recipe *recipe, const Graph *graph, Arena *scratch) {
    recipe->floating_operations += graph_floating_operations(graph, scratch);
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        Convolution convolution;
        if (convolution_of_node(graph, node, scratch, &convolution) ||
            node->row->type == API_BACKEND_OPERATION_MATMUL_DESCRIPTOR) {
            mark_factors(recipe, graph, node);
        }
    }
}
