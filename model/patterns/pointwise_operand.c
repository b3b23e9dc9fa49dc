#include "model/patterns/pointwise_operand.h"

#include "base/memory.h"

static bool is_broadcast(const Wire *operand, const Wire *output) {
    return wire_is_input(operand) &&
           !integers_same(operand->tensor->shape.dims, output->tensor->shape.dims);
}

PointwiseOperand pointwise_operand(const Wiring *wiring, const GraphNode *node) {
    int64_t mode = node_pointwise_mode(node);
    Wire *x = wiring_input(wiring, node);
    Wire *b = wiring_other_operand(wiring, node, x);
    const Wire *output = wiring_output(wiring, node);
    if ((mode != API_POINTWISE_ADD && mode != API_POINTWISE_MUL) || x == NULL || b == NULL ||
        output == NULL) {
        return (PointwiseOperand){0};
    }
    if (is_broadcast(x, output) != is_broadcast(b, output)) {
        return (PointwiseOperand){is_broadcast(x, output) ? x : b,
                                  mode == API_POINTWISE_ADD ? "bias" : "scale"};
    }
    if (mode == API_POINTWISE_ADD && wire_is_input(x) != wire_is_input(b)) {
        return (PointwiseOperand){wire_is_input(x) ? x : b, "z"};
    }
    return (PointwiseOperand){0};
}

const char *reduction_name(const GraphNode *node) {
    static const char *const names[] = {
        [API_REDUCE_TENSOR_ADD] = "sum",     [API_REDUCE_TENSOR_MUL] = "product",
        [API_REDUCE_TENSOR_MIN] = "minimum", [API_REDUCE_TENSOR_MAX] = "maximum",
        [API_REDUCE_TENSOR_AMAX] = "amax",   [API_REDUCE_TENSOR_AVG] = "average",
        [API_REDUCE_TENSOR_NORM1] = "norm1", [API_REDUCE_TENSOR_NORM2] = "norm2",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (node_is_reduction(node, (int64_t)i)) {
            return names[i];
        }
    }
    return NULL;
}
