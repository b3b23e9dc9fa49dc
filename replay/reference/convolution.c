#include "replay/reference/convolution.h"

#include "kernels/reference/convolution.h"
#include "replay/reference/arguments.h"

_Static_assert((int)REF_IMAGE == CONVOLUTION_INPUT && (int)REF_FILTER == CONVOLUTION_FILTER &&
                   (int)REF_FEATURES == CONVOLUTION_OUTPUT,
               "both name the tensors in one order");

typedef struct {
    const Convolution *convolution;
    RefShape shapes[CONVOLUTION_TENSORS];
    RefId values[CONVOLUTION_TENSORS]; // but for the result
    ProductTypes types;
} Operands;

static int result_of(const Convolution *convolution) {
    return convolution->direction == DIRECTION_BACKWARD_DATA     ? REF_IMAGE
           : convolution->direction == DIRECTION_BACKWARD_FILTER ? REF_FILTER
                                                                 : REF_FEATURES;
}

static bool is_consistent(const Operands *operands) {
    const RefShape *x = &operands->shapes[REF_IMAGE];
    const RefShape *w = &operands->shapes[REF_FILTER];
    const RefShape *y = &operands->shapes[REF_FEATURES];
    bool fits = x->rank >= 3 && x->rank <= 2 + REF_SPATIAL_RANK && w->rank == x->rank &&
                y->rank == x->rank && x->dims[0] == y->dims[0] && w->dims[0] == y->dims[1] &&
                x->dims[1] % w->dims[1] == 0 && w->dims[0] % (x->dims[1] / w->dims[1]) == 0;
    for (int d = 2; fits && d < x->rank; d++) {
        int64_t size = 0;
        fits = convolution_output_size(operands->convolution, (size_t)d - 2, &size) &&
               y->dims[d] <= INT32_MAX;
    }
    return fits;
}

// A true convolution is a cross-correlation with the filter reversed.
static RefId reverse_filter(Builder *builder, const Convolution *convolution, RefId filter) {
    RefShape shape = shape_of(builder, filter);
    for (int d = 2; convolution->mode != API_CROSS_CORRELATION && d < shape.rank; d++) {
        filter = build_slice(builder, filter, d, shape.dims[d] - 1, shape.dims[d], -1);
    }
    return filter;
}

// How many roundings of the largest terms a Winograd or FFT engine may lose, or 0 if there is no
// such engine for the problem.
static double transform_roundings(const Operands *operands) {
    const RefShape *w = &operands->shapes[REF_FILTER];
    RefType type = operands->types.operand;
    if (!integers_all_are(operands->convolution->stride, 1) ||
        !integers_all_are(operands->convolution->dilation, 1) || type > REF_BFLOAT16) {
        return 0;
    }
    int64_t side = w->rank == 4 && w->dims[2] == w->dims[3] ? w->dims[2] : 0;
    return side == 3 ? 16 : side == 5 ? 64 : type == REF_BFLOAT16 ? 0 : 2;
}

static RefId largest_magnitude(Builder *builder, RefId x) {
    return build_reduce(builder, REF_MAX, build_unary(builder, REF_ABS, x), SHAPE(1));
}

static RefId allow_for_transforms(Builder *builder, const Operands *operands, RefId result) {
    double roundings = transform_roundings(operands);
    if (roundings == 0 || result == 0) {
        return result;
    }
    RefValue sums = builder->steps.items[result];
    double terms = (double)shape_elements(operands->shapes[REF_FEATURES]) /
                   (double)operands->shapes[REF_FILTER].dims[0] *
                   (double)shape_elements(operands->shapes[REF_FILTER]) /
                   (double)shape_elements(sums.shape);
    double error = roundings * ref_format(operands->types.operand).epsilon;
    RefId first = largest_magnitude(builder, sums.inputs[0]);
    RefId second = largest_magnitude(builder, sums.inputs[1]);
    return build_step(builder, (RefValue){.operation = REF_TRANSFORM_ERROR,
                                          .shape = sums.shape,
                                          .inputs = {result, first, second},
                                          .reals = {error * sqrt(terms), error}});
}

static RefId build_convolution(Builder *builder, const Operands *operands, bool may_transform) {
    const Convolution *convolution = operands->convolution;
    if (builder->failed || !is_consistent(operands)) {
        return builder_fail(builder, "the shapes of its convolution do not fit together");
    }
    int result = result_of(convolution);
    RefValue value = {
        .operation = REF_CONVOLUTION,
        .shape = operands->shapes[result],
        .inputs = {operands->values[result == REF_IMAGE ? REF_FEATURES : REF_IMAGE],
                   result == REF_FILTER
                       ? operands->values[REF_FEATURES]
                       : reverse_filter(builder, convolution, operands->values[REF_FILTER])},
        .integers = {operands->types.operand, operands->types.sum, operands->types.partial,
                     result}};
    for (int s = 0; s < REF_SPATIAL_RANK; s++) {
        bool is_given = s + 2 < value.shape.rank;
        value.integers[REF_CONVOLUTION_PADDING + s] =
            is_given ? convolution->lower_pad.items[s] : 0;
        value.integers[REF_CONVOLUTION_STRIDE + s] = is_given ? convolution->stride.items[s] : 1;
        value.integers[REF_CONVOLUTION_DILATION + s] =
            is_given ? convolution->dilation.items[s] : 1;
    }
    RefId sums = build_step(builder, value);
    sums = may_transform ? allow_for_transforms(builder, operands, sums) : sums;
    // cuDNN scales the sums in float, unless it computes in double.
    builder->compute_type = operands->types.sum == REF_DOUBLE ? REF_DOUBLE : REF_FLOAT;
    return result == REF_FILTER ? reverse_filter(builder, convolution, sums) : sums;
}

void lower_convolution(Node node) {
    Builder *builder = node.builder;
    Convolution convolution;
    if (!convolution_of_node(node.graph, node.node, &builder->scratch, &convolution)) {
        builder_fail(builder, "its convolution lacks a tensor");
        return;
    }
    const ApiAttribute *tensors = node.node->row->attributes;
    int result = result_of(&convolution);
    Operands operands = {.convolution = &convolution};
    for (int i = 0; i < CONVOLUTION_TENSORS; i++) {
        operands.shapes[i] = node_shape(node, tensors[i].id);
        operands.values[i] = i != result ? node_input(node, tensors[i].id) : 0;
    }
    node_computes_in(node, API_ATTR_CONVOLUTION_COMP_TYPE);
    operands.types = node_product_types(node, tensors[(result + 1) % 3].id,
                                        tensors[(result + 2) % 3].id, tensors[result].id);
    // An engine may store the sums in the operands' type before it applies what is fused to them.
    if (node.graph->node_count > 1 && operands.types.partial == REF_EXACT) {
        operands.types.partial =
            product_types(REF_FLOAT, REF_FLOAT, operands.types.operand).partial;
    }
    // No engine that transforms can fuse more than the four operations of a biased activation.
    builder->may_transform = node.graph->node_count <= 4;
    RefId sums = build_convolution(builder, &operands, builder->may_transform);
    const GraphTensor *output = node_tensor(node, tensors[result].id);
    sums = convolution.beta != 0 && !output->is_virtual
               ? build_blend(builder, sums, convolution.alpha, tensor_in_buffer(builder, output),
                             convolution.beta)
               : build_scaled(builder, sums, convolution.alpha);
    node_output(node, tensors[result].id, sums);
}

static RefId add_bias_and_activate(Builder *builder, const Convolution *convolution, RefId sums) {
    sums = build_blend(builder, sums, convolution->alpha, described_tensor(builder, "z"),
                       convolution->z_factor);
    sums = build_binary(builder, REF_ADD, sums,
                        build_input(builder, described_tensor(builder, "bias")));
    if (convolution->activation == API_ACTIVATION_RELU) {
        return build_curve(builder, REF_RELU, sums, 0, INFINITY, 0);
    }
    return convolution->activation == API_ACTIVATION_IDENTITY
               ? sums
               : builder_fail(builder, "there is no reference for its activation");
}

static bool algorithm_may_transform(const Builder *builder) {
    Slice name = argument_symbol(argument_child(builder->values->arguments, "algo"));
    return builder->recipe->from_message || !slice_starts_with(name, "CUDNN_") ||
           slice_find_slice(name, slice_of("WINOGRAD")) != NULL ||
           slice_find_slice(name, slice_of("FFT")) != NULL;
}

void lower_legacy_convolution(Builder *builder) {
    const Convolution *convolution = convolution_of_values(builder->values, &builder->scratch);
    if (convolution == NULL || convolution->direction == DIRECTION_NONE) {
        builder_fail(builder, "its convolution cannot be read");
        return;
    }
    if (integer_at(builder->values->arguments, "convDesc.reorderType", 0) != 0) {
        builder_fail(builder, "its filter is reordered in a way that only cuDNN knows");
    }
    int result = result_of(convolution);
    Operands operands = {.convolution = convolution};
    RefTensor tensors[CONVOLUTION_TENSORS];
    for (int i = 0; i < CONVOLUTION_TENSORS; i++) {
        tensors[i] = described_tensor(builder, convolution->names[i]);
        operands.shapes[i] = tensors[i].shape;
        operands.values[i] = i != result ? build_input(builder, tensors[i]) : 0;
    }
    operands.types =
        product_types(tensors[result == REF_FILTER ? REF_IMAGE : REF_FILTER].type,
                      builder_type(builder, convolution->compute_type), tensors[result].type);
    builder->may_transform = algorithm_may_transform(builder);
    RefId sums = build_convolution(builder, &operands, true);
    build_output(builder, tensors[result],
                 convolution->has_bias ? add_bias_and_activate(builder, convolution, sums)
                                       : build_blend(builder, sums, convolution->alpha,
                                                     tensors[result], convolution->beta));
}
