#include "model/computation/problem.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>

#include "model/computation/convolution.h"
#include "model/computation/graph_shape.h"

typedef struct {
    Arena *arena;
    VECTOR(Operand) operands;
    Text parameters;
    uint64_t hidden;      // a hash of what counts but is not shown
    bool keyed_by_values; // the parameters count through `hidden`, and not as they are spelled
    uint64_t whole_key;   // if not 0, all that counts
    bool computes_in_half;
} Builder;

static void add_operand(Builder *builder, Slice name, Tensor shape) {
    VECTOR_PUSH(&builder->operands, ((Operand){arena_copy(builder->arena, name), shape}));
}

static Text *next_parameter(Builder *builder) {
    text_separate(&builder->parameters, ", ");
    return &builder->parameters;
}

static Problem finish(Builder *builder, const char *kind) {
    Problem problem = {
        .kind = kind,
        .operands = ARENA_NEW(builder->arena, Operand, builder->operands.count),
        .operand_count = builder->operands.count,
        .parameters = arena_copy(builder->arena, text_slice(&builder->parameters)),
    };
    problem.key = hash_slice(hash_slice(builder->hidden, slice_of(kind)),
                             slice_of(builder->keyed_by_values ? "" : problem.parameters));
    for (size_t i = 0; i < problem.operand_count; i++) {
        problem.operands[i] = builder->operands.items[i];
        problem.key = tensor_hash(problem.key, &problem.operands[i].shape);
    }
    problem.key = builder->whole_key != 0 ? builder->whole_key : problem.key;
    problem.computes_in_half = builder->computes_in_half;
    VECTOR_FREE(&builder->operands);
    text_free(&builder->parameters);
    return problem;
}

static void add_lowercase(Text *text, Slice name) {
    for (size_t i = 0; i < name.size; i++) {
        char lower = (char)tolower((unsigned char)name.data[i]);
        text_append(text, (Slice){&lower, 1});
    }
}

// Convolutions, in one form for both APIs.

static void add_unless_all(Builder *builder, const char *name, Integers values, int64_t usual) {
    if (!integers_all_are(values, usual)) {
        text_printf(next_parameter(builder), "%s ", name);
        integers_format(&builder->parameters, values, "x");
    }
}

static void add_convolution_parameters(Builder *builder, const Convolution *convolution) {
    add_unless_all(builder, "pad", convolution->lower_pad, 0);
    if (!integers_same(convolution->lower_pad, convolution->upper_pad)) {
        add_unless_all(builder, "upper pad", convolution->upper_pad, -1);
    }
    add_unless_all(builder, "stride", convolution->stride, 1);
    add_unless_all(builder, "dilation", convolution->dilation, 1);
    Integers input = convolution->tensors[0].dims;
    Integers filter = convolution->tensors[1].dims;
    if (input.count > 1 && filter.count > 1 && filter.items[1] > 0 &&
        input.items[1] / filter.items[1] > 1) {
        text_printf(next_parameter(builder), "groups %" PRId64, input.items[1] / filter.items[1]);
    }
    if (convolution->mode != API_CROSS_CORRELATION) {
        text_add(next_parameter(builder), "flipped filter");
    }
    builder->computes_in_half = convolution->compute_type == API_DATA_HALF;
    if (convolution->compute_type != API_DATA_FLOAT) {
        const DataType *type = api_data_type(convolution->compute_type);
        text_printf(next_parameter(builder), "compute %s", type != NULL ? type->name : "unknown");
    }
    if (convolution->alpha != 1) {
        text_printf(next_parameter(builder), "alpha %g", convolution->alpha);
    }
    if (convolution->beta != 0) {
        text_printf(next_parameter(builder), "beta %g", convolution->beta);
    }
}

static void add_convolution(Builder *builder, const Convolution *convolution) {
    for (size_t i = 0; i < COUNT_OF(convolution->tensors); i++) {
        add_operand(builder, slice_of(convolution->names[i]), convolution->tensors[i]);
    }
    add_convolution_parameters(builder, convolution);
}

static void add_bias_activation(Builder *builder, const Convolution *convolution, Tensor z,
                                Tensor bias, double z_factor, Slice activation) {
    add_convolution(builder, convolution);
    add_operand(builder, slice_of("z"), z);
    add_operand(builder, slice_of("bias"), bias);
    text_printf(next_parameter(builder), "%g z + bias, ", z_factor);
    add_lowercase(&builder->parameters, activation);
}

static const char *operand_name(Arena *arena, Slice logged) {
    return arena_copy(arena, slice_without_suffix(slice_without_suffix(logged, "Desc"), "desc"));
}

// Legacy calls.

static bool is_part_of_choice(const Field *field) {
    return slice_is_any(field->name, "algo|mathType|mathMode|math_mode") ||
           slice_ends_with(field->name, "SizeInBytes") || slice_ends_with(field->name, "SpaceSize");
}

static bool is_usual_scalar(const Field *field) {
    double value = 0;
    return field_real(field, &value) && ((slice_starts_with(field->name, "alpha") && value == 1) ||
                                         (slice_starts_with(field->name, "beta") && value == 0));
}

// The same in every version of cuDNN. They rename fields, print an enum as a name or a number and
// a real with six decimals or six digits, and add fields that are zero or follow from the tensors.
static uint64_t hash_legacy_value(const Field *field) {
    int64_t integer = 0;
    double real = 0;
    char digits[DBL_MAX_10_EXP + 16];
    Slice value = field_symbol(field);
    if (slice_starts_with(value, "CUDNN_RNN_PADDED_IO_")) {
        return slice_ends_with(value, "ENABLED") ? hash_slice(0, value) : 0;
    }
    bool is_integer = field_integer(field, &integer);
    if (field_real(field, &real) || is_integer) {
        snprintf(digits, sizeof digits, "%g", real);
        snprintf(digits, sizeof digits, "%.6f",
                 is_integer ? (double)integer : strtod(digits, NULL));
        value = slice_of(digits);
    }
    if (slice_is(value, "0.000000") && !slice_starts_with(field->name, "alpha")) {
        return 0;
    }
    return slice_is_any(field->name, "inputSize|dataType|maxInputLength|maxLabelLength")
               ? 0
               : hash_slice(hash_slice(0, slice_is(field->name, "recProjSize")
                                              ? slice_of("projSize")
                                              : field->name),
                            value);
}

static void add_legacy_value(Builder *builder, const Field *field) {
    if (field_is_null(field) || is_part_of_choice(field) || is_usual_scalar(field)) {
        return;
    }
    builder->hidden += hash_legacy_value(field);
    Slice symbol = field_symbol(field);
    Text *text = next_parameter(builder);
    double real = 0;
    if (slice_take(&symbol, "CUDNN_") && !slice_starts_with(symbol, "DATA_")) {
        add_lowercase(text, symbol);
    } else if ((slice_starts_with(field->type, "CUDNN_DATA_") ||
                slice_is_any(field->type, "float|double")) &&
               field_real(field, &real)) {
        text_printf(text, "%.*s %g", SLICE_ARGS(field->name), real);
    } else {
        text_printf(text, "%.*s ", SLICE_ARGS(field->name));
        add_lowercase(text, slice_without_prefix(symbol, "DATA_"));
    }
}

static void add_legacy_fields(Builder *builder, const Field *parent, const char *except) {
    FOR_EACH_FIELD (field, parent) {
        Tensor shape;
        if (slice_is(field->name, "handle") || slice_is_any(field->name, except)) {
            continue;
        }
        if (field->kind == FIELD_VALUE) {
            add_legacy_value(builder, field);
        } else if (tensor_read(field, builder->arena, &shape)) {
            add_operand(builder, slice_of(operand_name(builder->arena, field->name)), shape);
            builder->hidden += hash_slice(builder->operands.count,
                                          field_symbol(field_child(field, "seqLengthArray")));
        } else {
            add_legacy_fields(builder, field, "seed|nstates|plan");
        }
    }
}

Problem problem_of_arguments(const Function *function, const Field *arguments, Arena *arena) {
    Builder builder = {.arena = arena};
    Convolution convolution = {0};
    bool convolves = convolution_of_arguments(arguments, arena, &convolution);
    Tensor z;
    Tensor bias;
    double z_factor = 0;
    if (convolves && tensor_read(field_child(arguments, "zDesc"), arena, &z) &&
        tensor_read(field_child(arguments, "biasDesc"), arena, &bias) &&
        field_real(field_child(arguments, "alpha2"), &z_factor)) {
        add_bias_activation(
            &builder, &convolution, z, bias, z_factor,
            slice_without_prefix(field_symbol(field_at(arguments, "activationDesc.mode")),
                                 "CUDNN_ACTIVATION_"));
    } else if (convolves) {
        add_convolution(&builder, &convolution);
    } else {
        builder.keyed_by_values = true;
        // A cumulative average has another factor in every step.
        add_legacy_fields(&builder, arguments, "exponentialAverageFactor");
    }
    bool has_kind = function->row != NULL && function->row->kind != NULL;
    return finish(&builder, has_kind ? function->row->kind : function->name);
}

// Graphs.

static bool is_convolution(const GraphNode *node) {
    return node->row != NULL && node->row->inner_tree != NULL &&
           node->row->inner_type == API_BACKEND_CONVOLUTION_DESCRIPTOR;
}

static bool is_pointwise(const GraphNode *node) {
    return node->row != NULL && node->row->type == API_BACKEND_OPERATION_POINTWISE_DESCRIPTOR;
}

const char *graph_node_kind(const GraphNode *node, Arena *arena) {
    if (node->row != NULL && !is_pointwise(node)) {
        return node->row->kind;
    }
    const char *mode = api_enumerator(
        slice_of("cudnnPointwiseMode_t"),
        is_pointwise(node) ? graph_value_or_zero(node, API_ATTR_POINTWISE_MODE).integer : -1);
    Slice name = slice_of(mode != NULL ? mode : node->logged_type);
    name = slice_without_prefix(name, "CUDNN_POINTWISE_");
    name = slice_without_prefix(name, "CUDNN_BACKEND_OPERATION_");
    Text text = {0};
    add_lowercase(&text, slice_without_suffix(name, "_DESCRIPTOR"));
    const char *copy = arena_copy(arena, text_slice(&text));
    text_free(&text);
    return copy;
}

static void add_graph_operands(Builder *builder, const Graph *graph) {
    Map seen = {0};
    Text name = {0};
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            for (size_t k = 0;
                 attribute_holds_tensors(attribute) && k < node->values[i].integers.count; k++) {
                GraphTensor *tensor = graph_tensor(graph, node->values[i].integers.items[k]);
                if (tensor->is_virtual || tensor->by_value ||
                    map_get(&seen, (uintptr_t)tensor) != NULL) {
                    continue;
                }
                map_put(&seen, (uintptr_t)tensor, tensor);
                text_clear(&name);
                add_lowercase(&name, slice_of(attribute->json != NULL ? attribute->json : "t"));
                add_operand(builder, slice_without_suffix(text_slice(&name), "desc"),
                            tensor->shape);
            }
        }
    }
    map_free(&seen);
    text_free(&name);
}

static bool is_pointwise_of(const GraphNode *node, int64_t mode) {
    return is_pointwise(node) && graph_value_or_zero(node, API_ATTR_POINTWISE_MODE).integer == mode;
}

// The graph that cudnnConvolutionBiasActivationForward stands for: add z, add the bias, activate.
static bool add_bias_activation_graph(Builder *builder, const Graph *graph,
                                      Convolution *convolution) {
    const GraphNode *nodes = graph->nodes;
    if (graph->node_count != 4 || !is_convolution(&nodes[0]) ||
        !is_pointwise_of(&nodes[1], API_POINTWISE_ADD) ||
        !is_pointwise_of(&nodes[2], API_POINTWISE_ADD) ||
        !(is_pointwise_of(&nodes[3], API_POINTWISE_IDENTITY) ||
          (is_pointwise_of(&nodes[3], API_POINTWISE_RELU_FWD) &&
           graph_value_or_zero(&nodes[3], API_ATTR_POINTWISE_RELU_UPPER_CLIP).real >= FLT_MAX &&
           graph_value_or_zero(&nodes[3], API_ATTR_POINTWISE_RELU_LOWER_CLIP).real == 0 &&
           graph_value_or_zero(&nodes[3], API_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE).real == 0))) {
        return false;
    }
    const GraphTensor *z = graph_node_tensor(graph, &nodes[1], API_ATTR_OPERATION_POINTWISE_BDESC);
    const GraphTensor *bias =
        graph_node_tensor(graph, &nodes[2], API_ATTR_OPERATION_POINTWISE_BDESC);
    const GraphTensor *y = graph_node_tensor(graph, &nodes[3], API_ATTR_OPERATION_POINTWISE_YDESC);
    if (z == NULL || bias == NULL || y == NULL || z->is_virtual || bias->is_virtual) {
        return false;
    }
    convolution->tensors[CONVOLUTION_OUTPUT] = y->shape;
    convolution->alpha *= graph_value_or_zero(&nodes[1], API_ATTR_OPERATION_POINTWISE_ALPHA1).real;
    add_bias_activation(
        builder, convolution, z->shape, bias->shape,
        graph_value_or_zero(&nodes[1], API_ATTR_OPERATION_POINTWISE_ALPHA2).real,
        slice_of(is_pointwise_of(&nodes[3], API_POINTWISE_RELU_FWD) ? "RELU" : "IDENTITY"));
    return true;
}

// The operation that a graph is named after: its convolution, or else its first that is not
// pointwise.
static const GraphNode *main_node(const Graph *graph) {
    const GraphNode *main = NULL;
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        if (is_convolution(node) ||
            (node->row != NULL && node->row->type == API_BACKEND_OPERATION_MATMUL_DESCRIPTOR)) {
            return node;
        }
        main = main == NULL && !is_pointwise(node) ? node : main;
    }
    return main;
}

Problem problem_of_graph(const Graph *graph, Arena *arena) {
    enum { MOST_NAMED = 8 };
    Builder builder = {.arena = arena};
    const GraphNode *main = main_node(graph);
    Convolution convolution = {0};
    bool convolves = main != NULL && convolution_of_node(graph, main, arena, &convolution);
    if (convolves && graph->node_count == 1) {
        add_convolution(&builder, &convolution);
        return finish(&builder, main->row->kind);
    }
    if (convolves && add_bias_activation_graph(&builder, graph, &convolution)) {
        return finish(&builder, "fused_convolution_forward");
    }
    add_graph_operands(&builder, graph);
    builder.whole_key = graph_shape_hash(graph, arena);
    builder.computes_in_half =
        main != NULL &&
        graph_value_or_zero(main, API_ATTR_MATMUL_COMP_TYPE).integer == API_DATA_HALF;
    if (convolves) {
        add_convolution_parameters(&builder, &convolution);
    }
    if (graph->node_count > MOST_NAMED) {
        text_printf(next_parameter(&builder), "%zu operations", graph->node_count);
    } else if (graph->node_count > 1 || main == NULL) {
        next_parameter(&builder);
        for (size_t n = 0; n < graph->node_count; n++) {
            text_printf(&builder.parameters, "%s%s", n > 0 ? " + " : "",
                        graph_node_kind(&graph->nodes[n], arena));
        }
    }
    if (main == NULL) {
        return finish(&builder, "pointwise");
    }
    return finish(&builder, arena_printf(arena, "%s%s", graph->node_count > 1 ? "fused_" : "",
                                         graph_node_kind(main, arena)));
}
