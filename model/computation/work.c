#include "model/computation/work.h"

#include <math.h>

static double elements_from(const Tensor *tensor, size_t first) {
    double count = 1;
    for (size_t d = first; d < tensor->dims.count; d++) {
        count *= (double)tensor->dims.items[d];
    }
    return count;
}

double convolution_floating_operations(const Convolution *convolution) {
    return 2 * elements_from(&convolution->tensors[CONVOLUTION_OUTPUT], 0) *
           elements_from(&convolution->tensors[CONVOLUTION_FILTER], 1);
}

static double operations_of_matmul(const Graph *graph, const GraphNode *node) {
    const GraphTensor *a = graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_ADESC);
    const GraphTensor *c = graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_CDESC);
    return a == NULL || c == NULL || a->shape.dims.count == 0
               ? 0
               : 2 * elements_from(&c->shape, 0) *
                     elements_from(&a->shape, a->shape.dims.count - 1);
}

double graph_floating_operations(const Graph *graph, Arena *scratch) {
    double operations = 0;
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        Convolution convolution;
        if (node->row != NULL && convolution_of_node(graph, node, scratch, &convolution)) {
            operations += convolution_floating_operations(&convolution);
        } else if (node->row != NULL &&
                   node->row->type == API_BACKEND_OPERATION_MATMUL_DESCRIPTOR) {
            operations += operations_of_matmul(graph, node);
        }
    }
    return operations;
}

// Attention has two matmuls forward and five backward. A size that is not known counts as 1.
static double operations_of_attention(const AttentionSettings *attention) {
    const int64_t sizes[] = {attention->batch, attention->heads, attention->q_length,
                             attention->kv_length, attention->head_size};
    double operations = attention->is_backward ? 10 : 4;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        operations *= fmax((double)sizes[i], 1);
    }
    return operations;
}

double work_of(const CallValues *values, const Convolution *convolution, const Problem *problem,
               Arena *scratch) {
    double work = problem->attention != NULL ? operations_of_attention(problem->attention)
                  : values->graph != NULL    ? graph_floating_operations(values->graph, scratch)
                  : convolution != NULL      ? convolution_floating_operations(convolution)
                                             : 0;
    bool counts_elements = work == 0;
    for (size_t i = 0; counts_elements && i < problem->operand_count; i++) {
        work += elements_from(&problem->operands[i].shape, 0);
    }
    // A log may hold any sizes, and sums of work have to stay finite.
    return fmin(fmax(work, 1), 1e30);
}
