#include "replay/search/shape_rules.h"

#include "model/computation/convolution.h"
#include "replay/search/attention_rules.h"

static size_t rank_of(const ShapedTensor *tensor) {
    return tensor->logged.dims.count;
}

static void fix_from(Shapes *shapes, const ShapedTensor *tensor, size_t first) {
    for (size_t d = first; d < rank_of(tensor); d++) {
        shapes->axes.items[tensor->first_axis + d].fixed = true;
    }
}

static void tie_by_position(Shapes *shapes, const ShapedTensor *a, const ShapedTensor *b,
                            size_t count) {
    if (rank_of(a) != rank_of(b) && !integers_all_are(a->logged.dims, 1) &&
        !integers_all_are(b->logged.dims, 1)) {
        fix_from(shapes, a, 0);
        fix_from(shapes, b, 0);
    }
    for (size_t d = 0; d < count && d < rank_of(a) && d < rank_of(b); d++) {
        shapes_tie(shapes, a->first_axis + d, b->first_axis + d);
    }
}

static int64_t item_or_zero(Integers integers, size_t index) {
    int64_t item = index < integers.count ? integers.items[index] : 0;
    return item > 0 && item <= INT32_MAX ? item : 0;
}

// `plus` is the padding less the window's reach.
static void relate_by_window(Shapes *shapes, size_t input, size_t output, int64_t plus,
                             int64_t stride) {
    Axis *axes = shapes->axes.items;
    if (stride < 1 || axes[input].logged > INT32_MAX || axes[input].logged < 1 ||
        axes[input].logged + plus < 0) {
        axes[input].fixed = axes[output].fixed = true;
        return;
    }
    int64_t offset = axes[output].logged - (axes[input].logged + plus) / stride;
    shapes_relate(shapes, (Relation){input, output, 1, plus, stride, offset});
}

// The channels of a grouped convolution shrink by whole groups.
static void relate_channels(Shapes *shapes, const Convolution *convolution, const ShapedTensor *x,
                            const ShapedTensor *w) {
    int64_t each = item_or_zero(w->logged.dims, 1);
    int64_t channels = item_or_zero(x->logged.dims, 1);
    int64_t groups = each > 0 && channels % each == 0 ? channels / each : 0;
    if (groups == 0 || item_or_zero(w->logged.dims, 0) % groups != 0 ||
        (convolution->groups != 0 && convolution->groups != groups)) {
        shapes->axes.items[x->first_axis + 1].fixed = shapes->axes.items[w->first_axis].fixed =
            true;
        fix_from(shapes, w, 1);
    } else if (groups == 1) {
        shapes_tie(shapes, x->first_axis + 1, w->first_axis + 1);
    } else {
        size_t axis = shapes_add_axis(shapes, (size_t)(x - shapes->tensors.items), 1, groups);
        shapes->axes.items[axis].unit = each;
        shapes->groups = axis + 1;
        fix_from(shapes, w, 1);
        shapes_relate(shapes, (Relation){axis, x->first_axis + 1, each, .over = 1});
        shapes_relate(shapes,
                      (Relation){axis, w->first_axis, w->logged.dims.items[0] / groups, .over = 1});
    }
}

static void relate_convolution(Shapes *shapes, const Convolution *convolution,
                               const ShapedTensor *const tensors[CONVOLUTION_TENSORS]) {
    const ShapedTensor *x = tensors[CONVOLUTION_INPUT];
    const ShapedTensor *w = tensors[CONVOLUTION_FILTER];
    const ShapedTensor *y = tensors[CONVOLUTION_OUTPUT];
    if (rank_of(x) < 3 || rank_of(w) != rank_of(x) || rank_of(y) != rank_of(x)) {
        for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
            fix_from(shapes, tensors[i], 0);
        }
        return;
    }
    shapes_tie(shapes, x->first_axis, y->first_axis);
    shapes_tie(shapes, w->first_axis, y->first_axis + 1);
    relate_channels(shapes, convolution, x, w);
    fix_from(shapes, w, 2);
    for (size_t s = 0; s + 2 < rank_of(x); s++) {
        int64_t reach =
            (item_or_zero(w->logged.dims, s + 2) - 1) * item_or_zero(convolution->dilation, s) + 1;
        relate_by_window(shapes, x->first_axis + s + 2, y->first_axis + s + 2,
                         item_or_zero(convolution->lower_pad, s) +
                             item_or_zero(convolution->upper_pad, s) - reach,
                         item_or_zero(convolution->stride, s));
    }
}

// Legacy calls.

static void add_descriptor(Shapes *shapes, const Argument *descriptor, const char *name) {
    ShapedTensor tensor = {name, .descriptor = descriptor};
    if (tensor_as_set(descriptor, &shapes->arena, &tensor.logged)) {
        shapes_add_tensor(shapes, tensor);
    }
}

static const ShapedTensor *tensor_named(const Shapes *shapes, const char *names) {
    for (size_t t = 0; t < shapes->tensors.count; t++) {
        if (slice_is_any(slice_of(shapes->tensors.items[t].name), names)) {
            return &shapes->tensors.items[t];
        }
    }
    return NULL;
}

static bool relate_legacy_convolution(Shapes *shapes) {
    const Convolution *convolution = convolution_of_values(&shapes->values, &shapes->arena);
    const ShapedTensor *tensors[CONVOLUTION_TENSORS];
    if (convolution == NULL) {
        return false;
    }
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        tensors[i] = tensor_named(shapes, convolution->names[i]);
        if (tensors[i] == NULL) {
            return false;
        }
    }
    relate_convolution(shapes, convolution, tensors);
    for (size_t t = 0; t < shapes->tensors.count; t++) {
        if (slice_is_any(slice_of(shapes->tensors.items[t].name), "z|bias")) {
            tie_by_position(shapes, &shapes->tensors.items[t], tensors[CONVOLUTION_OUTPUT],
                            SIZE_MAX);
        }
    }
    return true;
}

// In the backward call, src is the forward call's output.
static bool relate_pooling(Shapes *shapes, const Argument *pooling, bool backward) {
    const char *outputs = backward ? "y|dy|src|srcDiff" : "dest";
    const ShapedTensor *x = tensor_named(shapes, backward ? "x|dest" : "src");
    const ShapedTensor *y = tensor_named(shapes, outputs);
    Integers window;
    Integers padding;
    Integers stride;
    if (x == NULL || y == NULL || rank_of(x) != rank_of(y) ||
        !argument_integers(argument_child(pooling, "windowDimA"), &window) ||
        !argument_integers(argument_child(pooling, "paddingA"), &padding) ||
        !argument_integers(argument_child(pooling, "strideA"), &stride)) {
        return false;
    }
    for (size_t t = 0; t < shapes->tensors.count; t++) {
        const ShapedTensor *tensor = &shapes->tensors.items[t];
        tie_by_position(shapes, tensor, slice_is_any(slice_of(tensor->name), outputs) ? y : x,
                        SIZE_MAX);
    }
    tie_by_position(shapes, x, y, 2);
    for (size_t s = 0; s + 2 < rank_of(x); s++) {
        relate_by_window(shapes, x->first_axis + s + 2, y->first_axis + s + 2,
                         2 * item_or_zero(padding, s) - item_or_zero(window, s),
                         item_or_zero(stride, s));
    }
    return true;
}

static bool takes_descriptor_with_sizes(const ApiFunction *row) {
    for (size_t i = 0; row != NULL && i < row->argument_count; i++) {
        if (row->arguments[i].descriptor != NULL && row->arguments[i].descriptor->holds_sizes) {
            return true;
        }
    }
    return false;
}

static bool read_legacy_call(Shapes *shapes) {
    add_descriptor(shapes, shapes->values.arguments, "the tensor");
    FOR_EACH_ARGUMENT (field, shapes->values.arguments) {
        if (slice_is_any(field->type, "cudnnTensorDescriptor_t|cudnnFilterDescriptor_t")) {
            add_descriptor(shapes, field,
                           arena_copy(&shapes->arena, slice_without_suffix(field->name, "Desc")));
        }
    }
    if (shapes->values.unreadable != NULL ||
        takes_descriptor_with_sizes(shapes->values.function->row)) {
        return false;
    }
    if (argument_child(shapes->values.arguments, "convDesc") != NULL) {
        return relate_legacy_convolution(shapes);
    }
    const Argument *pooling = argument_child(shapes->values.arguments, "poolingDesc");
    if (pooling != NULL) {
        return relate_pooling(shapes, pooling,
                              function_has(shapes->values.function, FUNCTION_BACKWARD));
    }
    for (size_t a = 0; a < shapes->tensors.count; a++) {
        for (size_t b = 0; b < a; b++) {
            tie_by_position(shapes, &shapes->tensors.items[a], &shapes->tensors.items[b], SIZE_MAX);
        }
    }
    return true;
}

// Graphs.

static const ShapedTensor *tensor_in(const Shapes *shapes, const GraphNode *node, int attribute) {
    const GraphValue *value = graph_value(node, attribute);
    return value != NULL ? shapes_find_uid(shapes, value->integers.items[0]) : NULL;
}

static bool relate_matmul(Shapes *shapes, const GraphNode *node) {
    const ShapedTensor *a = tensor_in(shapes, node, API_ATTR_OPERATION_MATMUL_ADESC);
    const ShapedTensor *b = tensor_in(shapes, node, API_ATTR_OPERATION_MATMUL_BDESC);
    const ShapedTensor *c = tensor_in(shapes, node, API_ATTR_OPERATION_MATMUL_CDESC);
    if (a == NULL || b == NULL || c == NULL || rank_of(a) < 2 || rank_of(b) != rank_of(a) ||
        rank_of(c) != rank_of(a)) {
        return false;
    }
    size_t rows = rank_of(a) - 2;
    tie_by_position(shapes, a, c, rows + 1);
    tie_by_position(shapes, b, c, rows);
    shapes_tie(shapes, a->first_axis + rows + 1, b->first_axis + rows);
    shapes_tie(shapes, b->first_axis + rows + 1, c->first_axis + rows + 1);
    // Overrides give a length for each batch.
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ShapedTensor *lengths = node->row->attributes[i].content == CONTENT_INDEX
                                          ? tensor_in(shapes, node, node->row->attributes[i].id)
                                          : NULL;
        if (lengths != NULL) {
            tie_by_position(shapes, lengths, c, rows);
        }
    }
    return true;
}

// Only a swap of the last two dimensions is followed.
static bool relate_transposition(Shapes *shapes, const GraphNode *node) {
    const ShapedTensor *x = tensor_in(shapes, node, API_ATTR_OPERATION_RESHAPE_XDESC);
    const ShapedTensor *y = tensor_in(shapes, node, API_ATTR_OPERATION_RESHAPE_YDESC);
    if (x == NULL || y == NULL || rank_of(x) < 2 || rank_of(x) != rank_of(y)) {
        return false;
    }
    size_t rows = rank_of(x) - 2;
    tie_by_position(shapes, x, y, rows);
    shapes_tie(shapes, x->first_axis + rows, y->first_axis + rows + 1);
    shapes_tie(shapes, x->first_axis + rows + 1, y->first_axis + rows);
    return true;
}

static void relate_alike(Shapes *shapes, const GraphNode *node) {
    VECTOR(size_t) earlier = {0};
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        Integers uids =
            attribute_holds_tensors(&node->row->attributes[i]) && node->values[i].present
                ? node->values[i].integers
                : (Integers){0};
        for (size_t u = 0; u < uids.count; u++) {
            const ShapedTensor *tensor = shapes_find_uid(shapes, uids.items[u]);
            for (size_t k = 0; k < earlier.count; k++) {
                tie_by_position(shapes, tensor, &shapes->tensors.items[earlier.items[k]], SIZE_MAX);
            }
            VECTOR_PUSH(&earlier, (size_t)(tensor - shapes->tensors.items));
        }
    }
    VECTOR_FREE(&earlier);
}

static bool read_graph(Shapes *shapes, const Graph *graph) {
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const GraphTensor *tensor = graph->tensors[t];
        shapes_add_tensor(
            shapes,
            (ShapedTensor){call_values_tensor_name(&shapes->values, tensor->uid, &shapes->arena),
                           NULL, tensor->uid, tensor->is_virtual, .logged = tensor->shape});
    }
    attention_relate(shapes);
    for (size_t t = 0; shapes->keys == 0 && t < graph->tensor_count; t++) {
        if (graph->tensors[t]->ragged_offsets != NULL) {
            shapes->axes.items[shapes->tensors.items[t].first_axis].fixed = true;
            fix_from(shapes, shapes_find_uid(shapes, graph->tensors[t]->ragged_offsets->uid), 0);
        }
    }
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        Convolution convolution;
        if (node->row == NULL) {
            return false;
        }
        if (convolution_of_node(graph, node, &shapes->arena, &convolution)) {
            const ShapedTensor *tensors[CONVOLUTION_TENSORS];
            for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
                tensors[i] = tensor_in(shapes, node, node->row->attributes[i].id);
            }
            relate_convolution(shapes, &convolution, tensors);
        } else if (!attention_covers(shapes, node) && !relate_matmul(shapes, node) &&
                   !relate_transposition(shapes, node)) {
            relate_alike(shapes, node);
        }
    }
    attention_tie_lengths(shapes);
    return true;
}

bool shapes_read(const CallValues *values, Shapes *shapes, Error *error) {
    shapes->values = *values;
    if (!(values->graph != NULL ? read_graph(shapes, values->graph) : read_legacy_call(shapes))) {
        return FAIL(error, "cudnnlog does not know how the sizes of this %s go together",
                    values->function->name);
    }
    shapes_settle(shapes);
    return shapes->free.count > 0 || FAIL(error, "the call has no size that can be changed");
}
