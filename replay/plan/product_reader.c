#include "replay/plan/product_reader.h"

#include <float.h>
#include <math.h>

// 1 for a type that is too coarse to compare in, or no floating-point type.
static double rounding_of(const DataType *type) {
    static const double roundings[] = {
        [NUMBER_OTHER] = 1,      [NUMBER_DOUBLE] = 0x1p-53,  [NUMBER_FLOAT] = 0x1p-24,
        [NUMBER_HALF] = 0x1p-11, [NUMBER_BFLOAT16] = 0x1p-8, [NUMBER_E4M3] = 1,
        [NUMBER_E5M2] = 1};
    return roundings[number_type(type)];
}

// Tensor Cores may take floats as TF32, which has the precision of a half.
static void pass_through(Product *product, const DataType *type) {
    product->rounding =
        fmax(product->rounding, number_type(type) == NUMBER_FLOAT ? 0x1p-11 : rounding_of(type));
}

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

static bool add_step(Product *product, FusedStep step, int operand) {
    Formula *formula = &product->formula;
    if (formula->step_count == MOST_FUSED_STEPS) {
        return false;
    }
    product->operands[formula->step_count] = operand;
    formula->steps[formula->step_count++] = step;
    return true;
}

static bool has_whole_groups(const Convolution *convolution) {
    Integers input = convolution->tensors[CONVOLUTION_INPUT].dims;
    Integers filter = convolution->tensors[CONVOLUTION_FILTER].dims;
    return filter.items[1] > 0 && input.items[1] >= filter.items[1] &&
           input.items[1] % filter.items[1] == 0 &&
           filter.items[0] % (input.items[1] / filter.items[1]) == 0;
}

// `buffers` are those of the convolution's input, filter and output.
static bool set_convolution(Product *product, const Convolution *convolution,
                            const int buffers[CONVOLUTION_TENSORS]) {
    Formula *formula = &product->formula;
    size_t spatial = convolution->stride.count;
    if (spatial < 1 || spatial > SPATIAL_RANK || convolution->lower_pad.count != spatial ||
        convolution->dilation.count != spatial ||
        convolution->tensors[CONVOLUTION_INPUT].dims.count != spatial + 2 ||
        convolution->tensors[CONVOLUTION_FILTER].dims.count != spatial + 2 ||
        !has_whole_groups(convolution)) {
        return false;
    }
    bool of_data = convolution->direction == DIRECTION_BACKWARD_DATA;
    bool of_filter = convolution->direction == DIRECTION_BACKWARD_FILTER;
    formula->kind = of_data     ? PRODUCT_BACKWARD_DATA
                    : of_filter ? PRODUCT_BACKWARD_FILTER
                                : PRODUCT_FORWARD;
    product->a = buffers[of_data ? CONVOLUTION_OUTPUT : CONVOLUTION_INPUT];
    product->b = buffers[of_filter ? CONVOLUTION_OUTPUT : CONVOLUTION_FILTER];
    product->result = buffers[of_data     ? CONVOLUTION_INPUT
                              : of_filter ? CONVOLUTION_FILTER
                                          : CONVOLUTION_OUTPUT];
    for (size_t s = 0; s < SPATIAL_RANK; s++) {
        formula->pad[s] = s < spatial ? convolution->lower_pad.items[s] : 0;
        formula->stride[s] = s < spatial ? convolution->stride.items[s] : 1;
        formula->dilation[s] = s < spatial ? convolution->dilation.items[s] : 1;
    }
    formula->flipped = convolution->mode != API_CROSS_CORRELATION;
    formula->alpha = convolution->alpha;
    product->sum_rounding = rounding_of(api_data_type(convolution->compute_type));
    return convolution->beta == 0 ||
           add_step(product, (FusedStep){FUSED_ADD, 1, convolution->beta, STAGE_RESULT},
                    product->result);
}

static bool is_usable(const Recipe *recipe, int index, size_t rank) {
    if (index == NO_INDEX) {
        return false;
    }
    const Buffer *buffer = &recipe->buffers[index];
    return !buffer->is_null && number_type(buffer->shape.type) != NUMBER_OTHER &&
           buffer->shape.dims.count == rank && rank >= 2 && rank <= PRODUCT_RANK &&
           elements_from(&buffer->shape, 0) >= 1;
}

static void keep_if_whole(Recipe *recipe, bool whole) {
    Product *product = &recipe->product;
    size_t rank = whole && product->result != NO_INDEX
                      ? recipe->buffers[product->result].shape.dims.count
                      : 0;
    whole = whole && is_usable(recipe, product->a, rank) && is_usable(recipe, product->b, rank) &&
            is_usable(recipe, product->result, rank);
    for (int i = 0; whole && i < product->formula.step_count; i++) {
        whole = product->formula.steps[i].kind == FUSED_RELU ||
                is_usable(recipe, product->operands[i], rank);
    }
    if (whole) {
        pass_through(product, recipe->buffers[product->result].shape.type);
        // Products of FP8 numbers are exact, but their sums are kept in about half precision.
        const DataType *input = recipe->buffers[product->a].shape.type;
        pass_through(product, input->bits == 8 ? api_data_type(API_DATA_BFLOAT16) : input);
    }
    if (!whole || product->rounding == 1 || product->sum_rounding == 1) {
        product->formula.kind = PRODUCT_NONE;
    }
}

// Legacy calls.

static int buffer_sized_by(const Recipe *recipe, const char *tensor, Arena *scratch) {
    Slice descriptor = slice_of(arena_printf(scratch, "%sDesc", tensor));
    for (size_t i = 0; i < recipe->function->argument_count; i++) {
        const ApiArgument *argument = &recipe->function->arguments[i];
        if (argument->kind == ARGUMENT_BUFFER && slice_is_any(descriptor, argument->extent)) {
            return recipe->call.values[i].index;
        }
    }
    return NO_INDEX;
}

static bool add_bias_activation(Recipe *recipe, const Convolution *convolution, Arena *scratch) {
    Product *product = &recipe->product;
    return add_step(product, (FusedStep){FUSED_ADD, 1, convolution->z_factor, STAGE_RESULT},
                    buffer_sized_by(recipe, "z", scratch)) &&
           add_step(product, (FusedStep){FUSED_ADD, 1, 1, STAGE_RESULT},
                    buffer_sized_by(recipe, "bias", scratch)) &&
           (convolution->activation == API_ACTIVATION_IDENTITY ||
            (convolution->activation == API_ACTIVATION_RELU &&
             add_step(product, (FusedStep){FUSED_RELU, 1, 0, STAGE_RESULT}, NO_INDEX)));
}

void product_of_convolution(Recipe *recipe, const Convolution *convolution, Arena *scratch) {
    int buffers[CONVOLUTION_TENSORS];
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        buffers[i] = buffer_sized_by(recipe, convolution->names[i], scratch);
    }
    recipe->product.operations = operations_of(convolution);
    keep_if_whole(
        recipe, set_convolution(&recipe->product, convolution, buffers) &&
                    (!convolution->has_bias || add_bias_activation(recipe, convolution, scratch)));
}

// Graphs: one product, with chains of pointwise operations before and after it.

static int buffer_of(const Recipe *recipe, const GraphTensor *tensor) {
    for (size_t i = 0; tensor != NULL && !tensor->is_virtual && i < recipe->pack_count; i++) {
        if (recipe->pack[i].uid == tensor->uid) {
            return recipe->pack[i].buffer;
        }
    }
    return NO_INDEX;
}

static double real_or(const GraphNode *node, int attribute, double otherwise) {
    const GraphValue *value = graph_value(node, attribute);
    return value != NULL ? value->real : otherwise;
}

static bool add_pointwise(Recipe *recipe, const GraphNode *node, FusedStage stage,
                          bool chain_is_first, const GraphTensor *other) {
    pass_through(&recipe->product,
                 api_data_type(graph_value_or_zero(node, API_ATTR_POINTWISE_MATH_PREC).integer));
    int64_t mode = graph_value_or_zero(node, API_ATTR_POINTWISE_MODE).integer;
    double first = real_or(node, API_ATTR_OPERATION_POINTWISE_ALPHA1, 1);
    double second = real_or(node, API_ATTR_OPERATION_POINTWISE_ALPHA2, 1);
    if (mode == API_POINTWISE_ADD || mode == API_POINTWISE_MUL) {
        FusedStep step = {mode == API_POINTWISE_ADD ? FUSED_ADD : FUSED_MULTIPLY,
                          chain_is_first ? first : second, chain_is_first ? second : first, stage};
        return add_step(&recipe->product, step, buffer_of(recipe, other));
    }
    bool is_plain_relu = mode == API_POINTWISE_RELU_FWD &&
                         real_or(node, API_ATTR_POINTWISE_RELU_UPPER_CLIP, FLT_MAX) >= FLT_MAX &&
                         real_or(node, API_ATTR_POINTWISE_RELU_LOWER_CLIP, 0) == 0 &&
                         real_or(node, API_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 0) == 0;
    return chain_is_first && first == 1 &&
           (mode == API_POINTWISE_IDENTITY ||
            (is_plain_relu &&
             add_step(&recipe->product, (FusedStep){FUSED_RELU, 1, 0, stage}, NO_INDEX)));
}

// The tensor that a pointwise operation makes of `value`, or NULL.
static const GraphTensor *follow(Recipe *recipe, const Graph *graph, const GraphTensor *value) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        if (node->row->type != API_BACKEND_OPERATION_POINTWISE_DESCRIPTOR) {
            continue;
        }
        const GraphTensor *x = graph_node_tensor(graph, node, API_ATTR_OPERATION_POINTWISE_XDESC);
        const GraphTensor *b = graph_node_tensor(graph, node, API_ATTR_OPERATION_POINTWISE_BDESC);
        if (x == value || b == value) {
            pass_through(&recipe->product, value->shape.type);
            return add_pointwise(recipe, node, STAGE_RESULT, x == value, x == value ? b : x)
                       ? graph_node_tensor(graph, node, API_ATTR_OPERATION_POINTWISE_YDESC)
                       : NULL;
        }
    }
    return NULL;
}

// The buffer that pointwise operations make an input of the product from, or NO_INDEX.
static int trace_back(Recipe *recipe, const Graph *graph, const GraphTensor *input,
                      FusedStage stage, int depth) {
    for (size_t n = 0;
         input != NULL && input->is_virtual && depth < MOST_FUSED_STEPS && n < graph->node_count;
         n++) {
        const GraphNode *node = &graph->nodes[n];
        const GraphTensor *x = graph_node_tensor(graph, node, API_ATTR_OPERATION_POINTWISE_XDESC);
        const GraphTensor *b = graph_node_tensor(graph, node, API_ATTR_OPERATION_POINTWISE_BDESC);
        if (x == NULL ||
            graph_node_tensor(graph, node, API_ATTR_OPERATION_POINTWISE_YDESC) != input) {
            continue;
        }
        bool is_first =
            b == NULL || (!b->is_virtual && integers_same(x->shape.dims, input->shape.dims));
        const GraphTensor *source = is_first ? x : b;
        int buffer = trace_back(recipe, graph, source, stage, depth + 1);
        pass_through(&recipe->product, input->shape.type);
        return integers_same(source->shape.dims, input->shape.dims) &&
                       add_pointwise(recipe, node, stage, is_first, is_first ? b : x)
                   ? buffer
                   : NO_INDEX;
    }
    return buffer_of(recipe, input);
}

// These two give the product's output, or NULL if it has no reference.
static const GraphTensor *read_matmul(Recipe *recipe, const Graph *graph, const GraphNode *node) {
    const GraphTensor *a = graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_ADESC);
    const GraphTensor *c = graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_CDESC);
    if (a == NULL || c == NULL || a->shape.dims.count == 0) {
        return NULL;
    }
    Product *product = &recipe->product;
    product->operations +=
        2 * elements_from(&c->shape, 0) * elements_from(&a->shape, a->shape.dims.count - 1);
    product->formula = (Formula){PRODUCT_MATMUL, .alpha = 1};
    product->a = trace_back(recipe, graph, a, STAGE_A, 0);
    product->b = trace_back(
        recipe, graph, graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_BDESC), STAGE_B, 0);
    product->sum_rounding =
        rounding_of(api_data_type(graph_value_or_zero(node, API_ATTR_MATMUL_COMP_TYPE).integer));
    bool overridden = graph_value(node, API_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC) != NULL ||
                      graph_value(node, API_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC) != NULL ||
                      graph_value(node, API_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC) != NULL;
    return overridden ? NULL : c;
}

static const GraphTensor *read_convolution(Recipe *recipe, const Graph *graph,
                                           const GraphNode *node, const Convolution *convolution) {
    const GraphTensor *output = NULL;
    int buffers[CONVOLUTION_TENSORS];
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        const GraphTensor *tensor = graph_node_tensor(graph, node, node->row->attributes[i].id);
        bool is_input = node->row->attributes[i].role == ROLE_INPUT;
        bool is_b = i == CONVOLUTION_FILTER ||
                    (i == CONVOLUTION_OUTPUT &&
                     node->row->attributes[CONVOLUTION_INPUT].role == ROLE_INPUT);
        buffers[i] = is_input ? trace_back(recipe, graph, tensor, is_b ? STAGE_B : STAGE_A, 0)
                              : buffer_of(recipe, tensor);
        output = is_input ? output : tensor;
    }
    recipe->product.operations += operations_of(convolution);
    return set_convolution(&recipe->product, convolution, buffers) ? output : NULL;
}

void product_of_graph(Recipe *recipe, const Graph *graph, Arena *scratch) {
    const GraphTensor *output = NULL;
    size_t products = 0;
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        Convolution convolution;
        if (convolution_of_node(graph, node, scratch, &convolution)) {
            output = read_convolution(recipe, graph, node, &convolution);
            products++;
        } else if (node->row->type == API_BACKEND_OPERATION_MATMUL_DESCRIPTOR) {
            output = read_matmul(recipe, graph, node);
            products++;
        }
    }
    const GraphTensor *value = output;
    for (size_t n = 0; n < graph->node_count && value != NULL && value->is_virtual; n++) {
        value = follow(recipe, graph, value);
    }
    recipe->product.result = buffer_of(recipe, value);
    keep_if_whole(recipe, products == 1 && value != NULL &&
                              integers_same(value->shape.dims, output->shape.dims));
}
