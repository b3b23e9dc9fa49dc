#include "replay/data/layers.h"

#include <math.h>

#include "model/patterns/wiring.h"
#include "replay/data/formats.h"

static Numbers uniform(double mean, double spread) {
    return (Numbers){mean, .spread = spread, .noise = NOISE_UNIFORM};
}

// `row_axes` are the axes along which the statistics differ.
static void choose_for_norm(DataRequest *request, const DataInput *x, unsigned row_axes) {
    if (!input_has_numbers(x, 16)) {
        return;
    }
    if (x->shape.dims.count > 0) {
        request_give(request, DATA_CONSTANT_ROWS, x,
                     (Pattern){.row_axes = row_axes, .usual.spread = 1, .constant_rows = true});
    }
    // The type still has to tell the values apart. With a larger mean, the rounding that a variance
    // may suffer would explain any result.
    double mean = fmin(32, ldexp(1, (int)number_format(x->type).fraction_bits - 2));
    request_give_numbers(request, DATA_LARGE_MEAN, x, uniform(mean, 1));
    // The squares of these overflow in half precision, but not in the float that has to hold them.
    request_give_numbers(request, DATA_LARGE_VALUES, x,
                         uniform(0, input_limit(x) > 0x1p64 ? 0x1p20 : 0x1p11));
    // The variance of these is below the usual epsilon.
    request_give_numbers(request, DATA_TINY_VALUES, x, (Numbers){.spread = 0x1p-10});
    request_give_outliers(request, x, 512);
}

// Residual networks start with such scales. A kernel that divides by the scale fails on them.
static void choose_for_scale(DataRequest *request, const DataInput *scale) {
    if (input_has_numbers(scale, 16)) {
        request_give_numbers(request, DATA_ZERO_SCALE, scale, (Numbers){0});
    }
}

// exp() of a float overflows above about 89.
static void choose_for_softmax(DataRequest *request, const DataInput *x) {
    if (input_has_numbers(x, 16)) {
        request_give_numbers(request, DATA_LARGE_VALUES, x, uniform(0, 1024));
        request_give_numbers(request, DATA_LARGE_MEAN, x, uniform(120, 4));
        request_give_numbers(request, DATA_VERY_NEGATIVE, x, uniform(-120, 4));
        request_give_outliers(request, x, 128);
        request_give(request, DATA_INFINITE_MASK, x,
                     (Pattern){.usual.spread = 1,
                               .special.mean = -INFINITY,
                               .where = SPECIAL_AT_RANDOM,
                               .period = 2});
    }
}

static void choose_for_activation(DataRequest *request, const DataInput *x) {
    if (input_has_numbers(x, 16)) {
        request_give_numbers(request, DATA_LARGE_VALUES, x, uniform(0, 256));
        request_give_numbers(request, DATA_VERY_NEGATIVE, x, uniform(-100, 64));
        request_give_numbers(request, DATA_TINY_VALUES, x, (Numbers){.spread = 0x1p-10});
    }
}

// A maximum that starts from 0, or from a padding of 0, shows when all values are negative.
static void choose_for_pooling(DataRequest *request, const DataInput *x) {
    request_give_numbers(request, DATA_TIES, x, (Numbers){.spread = 1, .noise = NOISE_INTEGERS});
    if (input_has_numbers(x, 8)) {
        double size = power_of_two_below(fmin(input_limit(x), 0x1p40) / 8);
        request_give_numbers(request, DATA_VERY_NEGATIVE, x, uniform(-2 * size, size));
    }
}

static unsigned norm_row_axes(const Graph *graph, const GraphNode *node, bool is_forward) {
    int64_t mode = graph_value_or_zero(node, is_forward ? API_ATTR_OPERATION_NORM_FWD_MODE
                                                        : API_ATTR_OPERATION_NORM_BWD_MODE)
                       .integer;
    const GraphTensor *statistics =
        graph_node_tensor(graph, node,
                          is_forward ? API_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC
                                     : API_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC);
    if (mode == API_BATCH_NORM || mode == API_INSTANCE_NORM) {
        return mode == API_BATCH_NORM ? 1U << 1 : 1U << 0 | 1U << 1;
    }
    unsigned axes = 1U << 0;
    for (size_t d = 1; mode != API_GROUP_NORM && statistics != NULL &&
                       d < statistics->shape.dims.count && d < PATTERN_RANK;
         d++) {
        axes |= statistics->shape.dims.items[d] > 1 ? 1U << d : 0;
    }
    return axes;
}

static bool is_activation(int64_t mode) {
    return (mode >= API_POINTWISE_RELU_FWD && mode <= API_POINTWISE_GELU_APPROX_TANH_FWD) ||
           (mode >= API_POINTWISE_RELU_BWD && mode <= API_POINTWISE_GELU_APPROX_TANH_BWD);
}

// A backward graph that computes the forward pass again is given statistics that are not those of
// its input, and hard data would overflow with them.
static bool has_both_passes(const Graph *graph) {
    bool forward = false;
    bool backward = false;
    for (size_t n = 0; n < graph->node_count; n++) {
        forward |= node_is(&graph->nodes[n], API_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR);
        backward |= node_is(&graph->nodes[n], API_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR);
    }
    return forward && backward;
}

static void choose_for_node(DataRequest *request, const Graph *graph, const GraphNode *node) {
#define INPUT(name)                                                                                \
    request_tensor(request, graph_node_tensor(graph, node, API_ATTR_OPERATION_##name))
    if (!has_both_passes(graph)) {
        choose_for_norm(request, INPUT(NORM_FWD_XDESC), norm_row_axes(graph, node, true));
        choose_for_norm(request, INPUT(NORM_BWD_XDESC), norm_row_axes(graph, node, false));
    }
    choose_for_scale(request, INPUT(NORM_FWD_SCALE_DESC));
    choose_for_scale(request, INPUT(NORM_BWD_SCALE_DESC));
    choose_for_norm(request, INPUT(GENSTATS_XDESC), 1U << 1);
    choose_for_softmax(request, INPUT(SOFTMAX_XDESC));
    choose_for_pooling(request, INPUT(RESAMPLE_FWD_XDESC));
    choose_for_pooling(request, INPUT(RESAMPLE_BWD_XDESC));
    // In a fusion, what follows an activation may not be able to hold its large results.
    if (graph->node_count == 1 && is_activation(node_pointwise_mode(node))) {
        choose_for_activation(request, INPUT(POINTWISE_XDESC));
    }
#undef INPUT
}

static void choose_for_legacy_call(DataRequest *request) {
    Slice kind = slice_of(request->function->kind);
    const DataInput *x = request_named(request, "xData");
    if (slice_starts_with(kind, "batch_norm_") || slice_starts_with(kind, "normalization_")) {
        choose_for_norm(request, x, 1U << 1);
        choose_for_scale(request,
                         request_named(request, "bnScale|bnScaleData|normScale|normScaleData"));
        return;
    }
    x = x != NULL ? x : request_named(request, "srcData");
    if (slice_starts_with(kind, "activation_")) {
        choose_for_activation(request, x);
    } else if (slice_starts_with(kind, "pooling_")) {
        choose_for_pooling(request, x);
    } else if (slice_is(kind, "softmax_forward") &&
               // The fast algorithm is documented not to subtract the maximum.
               integer_at(request->computation->values.arguments, "algorithm", API_SOFTMAX_FAST) !=
                   API_SOFTMAX_FAST) {
        choose_for_softmax(request, x);
    }
}

void choose_layer_data(DataRequest *request) {
    const Graph *graph = request->computation->values.graph;
    if (graph == NULL) {
        choose_for_legacy_call(request);
    }
    for (size_t n = 0; graph != NULL && n < graph->node_count; n++) {
        if (graph->nodes[n].row != NULL) {
            choose_for_node(request, graph, &graph->nodes[n]);
        }
    }
}
