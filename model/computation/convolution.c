#include "model/computation/convolution.h"

static const char *name_of(Arena *arena, Slice logged) {
    return arena_copy(arena, slice_without_suffix(logged, "Desc"));
}

bool convolution_of_arguments(const Field *arguments, Arena *arena, Convolution *convolution) {
    // In queries and searches, gradDesc is whichever of input and filter has no other name.
    static const char *const names[] = {"xDesc|dxDesc|srcDesc", "wDesc|dwDesc|filterDesc",
                                        "yDesc|dyDesc|destDesc|diffDesc"};
    const Field *descriptor = field_child(arguments, "convDesc");
    *convolution = (Convolution){.alpha = 1, .groups = 1};
    for (size_t i = 0; descriptor != NULL && i < COUNT_OF(names); i++) {
        const Field *tensor = field_child(arguments, names[i]);
        tensor = tensor != NULL ? tensor : field_child(arguments, "gradDesc");
        if (!tensor_read(tensor, arena, &convolution->tensors[i])) {
            return false;
        }
        convolution->names[i] = name_of(arena, tensor->name);
    }
    field_real(field_child(arguments, "alpha|alpha1"), &convolution->alpha);
    field_real(field_child(arguments, "beta"), &convolution->beta);
    field_integer(field_child(descriptor, "groupCount"), &convolution->groups);
    return field_integers(field_child(descriptor, "padA"), arena, &convolution->lower_pad) &&
           field_integers(field_child(descriptor, "padA"), arena, &convolution->upper_pad) &&
           field_integers(field_child(descriptor, "strideA"), arena, &convolution->stride) &&
           field_integers(field_child(descriptor, "dilationA"), arena, &convolution->dilation) &&
           field_integer(field_child(descriptor, "mode"), &convolution->mode) &&
           field_integer(field_child(descriptor, "dataType"), &convolution->compute_type);
}

// The rows of all three directions start with input, filter and output, and end with the scalars.
bool convolution_of_node(const Graph *graph, const GraphNode *node, Arena *arena,
                         Convolution *convolution) {
    if (node->row == NULL || node->row->inner_tree == NULL ||
        node->row->inner_type != API_BACKEND_CONVOLUTION_DESCRIPTOR) {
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
    };
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        const GraphTensor *tensor = graph_node_tensor(graph, node, node->row->attributes[i].id);
        if (tensor == NULL) {
            return false;
        }
        convolution->tensors[i] = tensor->shape;
        convolution->names[i] = name_of(arena, slice_of(node->row->attributes[i].tree));
    }
    return true;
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
