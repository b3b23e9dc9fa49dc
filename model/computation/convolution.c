#include "model/computation/convolution.h"

#include <float.h>

#include "model/computation/node_kind.h"

static const char *name_of(Arena *arena, Slice logged) {
    return arena_copy(arena, slice_without_suffix(logged, "Desc"));
}

static bool read_arguments(const Argument *arguments, Arena *arena, Convolution *convolution) {
    // In queries and searches, gradDesc is whichever of input and filter has no other name.
    static const char *const names[] = {"xDesc|dxDesc|srcDesc", "wDesc|dwDesc|filterDesc",
                                        "yDesc|dyDesc|destDesc|diffDesc"};
    const Argument *descriptor = argument_child(arguments, "convDesc");
    *convolution = (Convolution){.alpha = 1, .groups = 1};
    for (size_t i = 0; descriptor != NULL && i < COUNT_OF(names); i++) {
        const Argument *tensor = argument_child(arguments, names[i]);
        tensor = tensor != NULL ? tensor : argument_child(arguments, "gradDesc");
        if (!tensor_of_descriptor(tensor, arena, &convolution->tensors[i])) {
            return false;
        }
        convolution->names[i] = name_of(arena, tensor->name);
    }
    argument_real(argument_child(arguments, "alpha|alpha1"), &convolution->alpha);
    argument_real(argument_child(arguments, "beta"), &convolution->beta);
    argument_integer(argument_child(descriptor, "groupCount"), &convolution->groups);
    return argument_integers(argument_child(descriptor, "padA"), &convolution->lower_pad) &&
           argument_integers(argument_child(descriptor, "padA"), &convolution->upper_pad) &&
           argument_integers(argument_child(descriptor, "strideA"), &convolution->stride) &&
           argument_integers(argument_child(descriptor, "dilationA"), &convolution->dilation) &&
           argument_integer(argument_child(descriptor, "mode"), &convolution->mode) &&
           argument_integer(argument_child(descriptor, "dataType"), &convolution->compute_type);
}

// The rows of all three directions start with input, filter and output, and end with the scalars.
bool convolution_of_node(const Graph *graph, const GraphNode *node, Arena *arena,
                         Convolution *convolution) {
    if (node->row == NULL || (node->row->flags & OPERATION_CONVOLUTION) == 0) {
        return false;
    }
    *convolution = (Convolution){
        .lower_pad = graph_value_or_zero(node, API_ATTR_CONVOLUTION_PRE_PADDINGS).integers,
        .upper_pad = graph_value_or_zero(node, API_ATTR_CONVOLUTION_POST_PADDINGS).integers,
        .stride = graph_value_or_zero(node, API_ATTR_CONVOLUTION_FILTER_STRIDES).integers,
        .dilation = graph_value_or_zero(node, API_ATTR_CONVOLUTION_DILATIONS).integers,
        .mode = graph_value_or_zero(node, API_ATTR_CONVOLUTION_CONV_MODE).integer,
        .compute_type = graph_value_or_zero(node, API_ATTR_CONVOLUTION_COMP_TYPE).integer,
        .alpha = node->values[node->row->attribute_count - 2].real,
        .beta = node->values[node->row->attribute_count - 1].real,
        .direction = node->row->attributes[CONVOLUTION_INPUT].role == ROLE_OUTPUT
                         ? DIRECTION_BACKWARD_DATA
                     : node->row->attributes[CONVOLUTION_FILTER].role == ROLE_OUTPUT
                         ? DIRECTION_BACKWARD_FILTER
                         : DIRECTION_FORWARD,
    };
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        const GraphTensor *tensor = graph_node_tensor(graph, node, node->row->attributes[i].id);
        if (tensor == NULL) {
            return false;
        }
        convolution->tensors[i] = tensor->shape;
        convolution->in_graph[i] = tensor;
        convolution->names[i] = name_of(arena, slice_of(node->row->attributes[i].tree));
    }
    return true;
}

static void read_bias_activation(const Argument *arguments, Arena *arena,
                                 Convolution *convolution) {
    convolution->has_bias =
        tensor_of_descriptor(argument_child(arguments, "zDesc"), arena, &convolution->z) &&
        tensor_of_descriptor(argument_child(arguments, "biasDesc"), arena, &convolution->bias) &&
        argument_real(argument_child(arguments, "alpha2"), &convolution->z_factor);
    convolution->activation = integer_at(arguments, "activationDesc.mode", -1);
}

static bool is_pointwise_of(const GraphNode *node, int64_t mode) {
    return graph_node_is_pointwise(node) &&
           graph_value_or_zero(node, API_ATTR_POINTWISE_MODE).integer == mode;
}

static bool is_plain_relu(const GraphNode *node) {
    return is_pointwise_of(node, API_POINTWISE_RELU_FWD) &&
           graph_value_or_zero(node, API_ATTR_POINTWISE_RELU_UPPER_CLIP).real >= FLT_MAX &&
           graph_value_or_zero(node, API_ATTR_POINTWISE_RELU_LOWER_CLIP).real == 0 &&
           graph_value_or_zero(node, API_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE).real == 0;
}

// Whether each pointwise operation takes the result of the operation before it.
static bool is_chain(const Graph *graph) {
    const GraphTensor *result =
        graph_node_tensor(graph, &graph->nodes[0], API_ATTR_OPERATION_CONVOLUTION_FORWARD_Y);
    for (size_t n = 1; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        if (result == NULL || !result->is_virtual ||
            graph_node_tensor(graph, node, API_ATTR_OPERATION_POINTWISE_XDESC) != result) {
            return false;
        }
        result = graph_node_tensor(graph, node, API_ATTR_OPERATION_POINTWISE_YDESC);
    }
    return result != NULL;
}

// The graph that cudnnConvolutionBiasActivationForward stands for: add z, add the bias, activate.
static bool read_bias_activation_graph(const Graph *graph, Convolution *convolution) {
    const GraphNode *nodes = graph->nodes;
    if (graph->node_count != 4 || !is_pointwise_of(&nodes[1], API_POINTWISE_ADD) ||
        !is_pointwise_of(&nodes[2], API_POINTWISE_ADD) ||
        !(is_pointwise_of(&nodes[3], API_POINTWISE_IDENTITY) || is_plain_relu(&nodes[3])) ||
        !is_chain(graph)) {
        return false;
    }
    const GraphTensor *z = graph_node_tensor(graph, &nodes[1], API_ATTR_OPERATION_POINTWISE_BDESC);
    const GraphTensor *bias =
        graph_node_tensor(graph, &nodes[2], API_ATTR_OPERATION_POINTWISE_BDESC);
    if (z == NULL || bias == NULL || z->is_virtual || bias->is_virtual) {
        return false;
    }
    convolution->in_graph[CONVOLUTION_OUTPUT] =
        graph_node_tensor(graph, &nodes[3], API_ATTR_OPERATION_POINTWISE_YDESC);
    convolution->tensors[CONVOLUTION_OUTPUT] = convolution->in_graph[CONVOLUTION_OUTPUT]->shape;
    convolution->alpha *= graph_value_or_zero(&nodes[1], API_ATTR_OPERATION_POINTWISE_ALPHA1).real;
    convolution->has_bias = true;
    convolution->z = z->shape;
    convolution->bias = bias->shape;
    convolution->z_factor =
        graph_value_or_zero(&nodes[1], API_ATTR_OPERATION_POINTWISE_ALPHA2).real;
    convolution->activation =
        is_plain_relu(&nodes[3]) ? API_ACTIVATION_RELU : API_ACTIVATION_IDENTITY;
    return true;
}

const Convolution *convolution_of_values(const CallValues *values, Arena *arena) {
    const Graph *graph = values->graph;
    Convolution *convolution = ARENA_NEW(arena, Convolution, 1);
    for (size_t n = 0; graph != NULL && n < graph->node_count; n++) {
        if (convolution_of_node(graph, &graph->nodes[n], arena, convolution)) {
            convolution->is_whole_call =
                graph->node_count == 1 || read_bias_activation_graph(graph, convolution);
            return convolution;
        }
    }
    if (!read_arguments(values->arguments, arena, convolution)) {
        return NULL;
    }
    const ApiFunction *row = values->function->row;
    convolution->direction = row != NULL ? row->convolves : DIRECTION_NONE;
    convolution->is_whole_call = true;
    read_bias_activation(values->arguments, arena, convolution);
    return convolution;
}

int64_t convolution_groups_by_channels(const Convolution *convolution) {
    Integers input = convolution->tensors[CONVOLUTION_INPUT].dims;
    Integers filter = convolution->tensors[CONVOLUTION_FILTER].dims;
    bool known = input.count > 1 && filter.count > 1 && filter.items[1] > 0;
    return known && input.items[1] > filter.items[1] ? input.items[1] / filter.items[1] : 1;
}

static bool item_in_range(Integers integers, size_t index, int64_t least, int64_t *item) {
    *item = index < integers.count ? integers.items[index] : -1;
    return *item >= least && *item <= INT32_MAX;
}

bool convolution_output_size(const Convolution *convolution, size_t index, int64_t *size) {
    int64_t input = 0;
    int64_t taps = 0;
    int64_t lower = 0;
    int64_t upper = 0;
    int64_t stride = 0;
    int64_t dilation = 0;
    if (!item_in_range(convolution->tensors[CONVOLUTION_INPUT].dims, index + 2, 1, &input) ||
        !item_in_range(convolution->tensors[CONVOLUTION_FILTER].dims, index + 2, 1, &taps) ||
        !item_in_range(convolution->lower_pad, index, 0, &lower) ||
        !item_in_range(convolution->upper_pad, index, 0, &upper) ||
        !item_in_range(convolution->stride, index, 1, &stride) ||
        !item_in_range(convolution->dilation, index, 1, &dilation)) {
        return false;
    }
    int64_t room = input + lower + upper - (taps - 1) * dilation - 1;
    *size = room >= 0 ? room / stride + 1 : 0;
    return true;
}
