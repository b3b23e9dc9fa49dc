#include "replay/data/products.h"

#include <math.h>

#include "model/patterns/wiring.h"
#include "replay/data/formats.h"

// Sums of a times b. An operand that the graph computes first is NULL.
typedef struct {
    const DataInput *a, *b;
    double terms;         // in one sum
    size_t summed_axis;   // an axis of b that the sums run along
    unsigned summed_axes; // a bit for each such axis
    double limit;         // the largest sum that every type on the way can hold
    bool is_plain;        // what follows the sums makes them no larger, but for an added bias
} Sums;

static double count_without(Integers dims, size_t axis) {
    double count = 1;
    for (size_t d = 0; d < dims.count; d++) {
        count *= d != axis ? (double)dims.items[d] : 1;
    }
    return count;
}

static void lower_limit(Sums *sums, const DataType *type) {
    NumberFormat format = number_format(type);
    sums->limit = format.exponent_bits > 0 ? fmin(sums->limit, format_limit(format)) : sums->limit;
}

static void read_convolution(Sums *sums, const Convolution *convolution,
                             const DataInput *const inputs[CONVOLUTION_TENSORS]) {
    Integers filter = convolution->tensors[CONVOLUTION_FILTER].dims;
    Integers output = convolution->tensors[CONVOLUTION_OUTPUT].dims;
    bool is_data_gradient = convolution->direction == DIRECTION_BACKWARD_DATA;
    sums->a = inputs[is_data_gradient ? CONVOLUTION_OUTPUT : CONVOLUTION_INPUT];
    if (convolution->direction == DIRECTION_BACKWARD_FILTER) {
        sums->b = inputs[CONVOLUTION_OUTPUT];
        sums->terms = count_without(output, 1);
        for (size_t d = 2; d < output.count; d++) {
            sums->summed_axis =
                output.items[d] > output.items[sums->summed_axis] ? d : sums->summed_axis;
        }
    } else {
        sums->b = inputs[CONVOLUTION_FILTER];
        sums->summed_axis = is_data_gradient ? 0 : 1;
        sums->terms = count_without(filter, 1 - sums->summed_axis) /
                      (is_data_gradient ? (double)convolution_groups_by_channels(convolution) : 1);
    }
    sums->summed_axes = convolution->direction == DIRECTION_FORWARD ? ~(1U << 0) : ~(1U << 1);
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        lower_limit(sums, convolution->tensors[i].type);
    }
    lower_limit(sums, api_data_type(convolution->compute_type));
    sums->limit /= fmax(1, fabs(convolution->alpha));
}

static void read_legacy_call(const DataRequest *request, Sums *sums) {
    const DataInput *inputs[] = {request_named(request, "xData"), request_named(request, "wData"),
                                 request_named(request, "dyData")};
    read_convolution(sums, request->computation->convolution, inputs);
}

static void read_node(const DataRequest *request, const GraphNode *node, Sums *sums) {
    const Graph *graph = request->computation->values.graph;
    if (node_has_flag(node, OPERATION_CONVOLUTION) && request->computation->convolution != NULL) {
        const DataInput *inputs[CONVOLUTION_TENSORS];
        for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
            inputs[i] = request_tensor(request,
                                       graph_node_tensor(graph, node, node->row->attributes[i].id));
        }
        read_convolution(sums, request->computation->convolution, inputs);
        return;
    }
    bool is_grouped = node_is(node, API_BACKEND_OPERATION_MOE_GROUPED_MATMUL_DESCRIPTOR);
    const GraphTensor *a =
        graph_node_tensor(graph, node,
                          is_grouped ? API_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_DESC
                                     : API_ATTR_OPERATION_MATMUL_ADESC);
    const GraphTensor *b =
        graph_node_tensor(graph, node,
                          is_grouped ? API_ATTR_OPERATION_MOE_GROUPED_MATMUL_WEIGHT_DESC
                                     : API_ATTR_OPERATION_MATMUL_BDESC);
    if (b != NULL && b->shape.dims.count >= 2) {
        sums->a = request_tensor(request, a);
        sums->b = request_tensor(request, b);
        sums->summed_axis = b->shape.dims.count - 2;
        sums->summed_axes = 1U << sums->summed_axis % PATTERN_RANK;
        sums->terms = (double)b->shape.dims.items[sums->summed_axis];
    }
}

static bool has_large_factor(const GraphNode *node) {
    return fabs(graph_value_or_zero(node, API_ATTR_OPERATION_POINTWISE_ALPHA1).real) > 1 ||
           fabs(graph_value_or_zero(node, API_ATTR_OPERATION_POINTWISE_ALPHA2).real) > 1;
}

static void read_graph(const DataRequest *request, Sums *sums) {
    const Graph *graph = request->computation->values.graph;
    const GraphNode *product = NULL;
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        int64_t mode = node_pointwise_mode(node);
        bool is_sum_or_relu = mode == API_POINTWISE_ADD || mode == API_POINTWISE_RELU_FWD;
        if (product == NULL && node_has_flag(node, OPERATION_PRODUCT)) {
            product = node;
        } else if (!node_is_view(node) && (!is_sum_or_relu || has_large_factor(node))) {
            sums->is_plain = false;
        }
    }
    for (size_t t = 0; t < graph->tensor_count; t++) {
        lower_limit(sums, graph->tensors[t]->shape.type);
    }
    if (product != NULL) {
        read_node(request, product, sums);
    }
}

static void give_both(DataRequest *request, DataSet set, const Sums *sums, Noise noise, double a,
                      double b) {
    request_give_numbers(request, set, sums->a, (Numbers){.spread = a, .noise = noise});
    request_give_numbers(request, set, sums->b, (Numbers){.spread = b, .noise = noise});
}

// `room` is what a sum may reach. One slice of terms is left over if the summed axis is odd.
// The signs alternate along every summed axis, so a part of a sum stays small however an engine
// cuts it.
static void choose_cancellation(DataRequest *request, const Sums *sums, double room) {
    Integers dims = sums->b->shape.dims;
    if (sums->summed_axis >= dims.count || dims.items[sums->summed_axis] < 2) {
        return;
    }
    double left_over = sums->terms / (double)dims.items[sums->summed_axis];
    double size = power_of_two_below(fmin(8, room / (left_over + sqrt(sums->terms))));
    request_give_numbers(request, DATA_CANCELLATION, sums->a,
                         (Numbers){size, .spread = size / 16, .noise = NOISE_UNIFORM});
    request_give(request, DATA_CANCELLATION, sums->b,
                 (Pattern){.column_axes = sums->summed_axes,
                           .usual = {1, .spread = 1.0 / 16, .noise = NOISE_UNIFORM},
                           .alternate_sign = true});
}

// A sum of products of uniform numbers has a standard deviation of sqrt(terms) / 3. The types with
// the range of a float keep a wide margin, since an engine's transforms enlarge its numbers.
static void choose_extremes(DataRequest *request, const Sums *sums) {
    bool is_wide = sums->limit > 0x1p64;
    double product = (is_wide ? 0x1p100 : sums->limit / 8) / sqrt(sums->terms);
    double a = is_wide ? 0x1p60 : power_of_two_below(sums->limit / 64);
    give_both(request, DATA_LARGE_VALUES, sums, NOISE_UNIFORM, a, power_of_two_below(product / a));
    // The operands stay normal numbers, because a kernel may flush the others to zero.
    if (!request->computation->operation.problem.computes_in_half) {
        give_both(request, DATA_TINY_VALUES, sums, NOISE_SIGNED, is_wide ? 0x1p-45 : 0x1p-10,
                  is_wide ? 0x1p-45 : 0x1p-4);
    }
}

// The tolerance of a long sum in a narrow type hides any one term. With about 32 terms that are not
// 0, every partial sum is exact, whatever type the engine keeps it in.
static void choose_sparse_integers(DataRequest *request, const Sums *sums) {
    if (sums->terms >= 256 && input_has_numbers(sums->a, 8) && input_has_numbers(sums->b, 8)) {
        const Numbers integers = {.spread = 1, .noise = NOISE_INTEGERS};
        request_give_numbers(request, DATA_SPARSE_INTEGERS, sums->a, integers);
        request_give(request, DATA_SPARSE_INTEGERS, sums->b,
                     (Pattern){.special = integers,
                               .where = SPECIAL_AT_RANDOM,
                               .period = (uint64_t)fmin(sums->terms / 72, 0x1p48)});
    }
}

void choose_product_data(DataRequest *request) {
    const Computation *computation = request->computation;
    Sums sums = {.limit = INFINITY, .is_plain = true};
    if (computation->values.graph != NULL) {
        read_graph(request, &sums);
    } else if (computation->convolution != NULL &&
               computation->convolution->direction != DIRECTION_NONE) {
        read_legacy_call(request, &sums);
    }
    if (computation->operation.problem.computes_in_half) {
        lower_limit(&sums, api_data_type(API_DATA_HALF));
    }
    if (!(sums.terms >= 1)) {
        return;
    }
    give_both(request, DATA_SMALL_INTEGERS, &sums, NOISE_INTEGERS, 1, 1);
    choose_sparse_integers(request, &sums);
    // Operands of 8 bits have too few digits and too little range for the other sets.
    if (sums.b == NULL || !input_has_numbers(sums.a, 16) || !input_has_numbers(sums.b, 16) ||
        !(sums.limit > 0x1p12)) {
        return;
    }
    double room = sums.is_plain ? sums.limit / 16 : 64;
    double each = power_of_two_below(fmin(1, sqrt(room / sums.terms)));
    give_both(request, DATA_SAME_SIGN, &sums, NOISE_POSITIVE, each, each);
    if (!computation->operation.problem.computes_in_half) {
        choose_cancellation(request, &sums, room);
    }
    if (sums.is_plain) {
        choose_extremes(request, &sums);
        request_give_outliers(request, sums.a, 64);
    }
}
