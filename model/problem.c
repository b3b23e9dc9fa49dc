#include "model/problem.h"

#include <ctype.h>
#include <inttypes.h>

typedef struct {
    Arena *arena;
    VECTOR(Operand) operands;
    Text parameters;
    uint64_t hidden; // a hash of what counts but is not shown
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
    problem.key =
        hash_slice(hash_slice(builder->hidden, slice_of(kind)), slice_of(problem.parameters));
    for (size_t i = 0; i < problem.operand_count; i++) {
        problem.operands[i] = builder->operands.items[i];
        problem.key = tensor_hash(problem.key, &problem.operands[i].shape);
    }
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

typedef struct {
    const char *names[3];
    Tensor tensors[3]; // input, filter, output
    Integers lower_pad, upper_pad, stride, dilation;
    int64_t mode, compute_type;
    double alpha, beta;
} Convolution;

static bool all_are(Integers integers, int64_t value) {
    for (size_t i = 0; i < integers.count; i++) {
        if (integers.items[i] != value) {
            return false;
        }
    }
    return true;
}

static void add_unless_all(Builder *builder, const char *name, Integers values, int64_t usual) {
    if (!all_are(values, usual)) {
        text_printf(next_parameter(builder), "%s ", name);
        integers_format(&builder->parameters, values, "x");
    }
}

static bool same_integers(Integers a, Integers b) {
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

static void add_convolution_parameters(Builder *builder, const Convolution *convolution) {
    add_unless_all(builder, "pad", convolution->lower_pad, 0);
    if (!same_integers(convolution->lower_pad, convolution->upper_pad)) {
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

static const char *operand_name(Arena *arena, Slice logged) {
    return arena_copy(arena, slice_without_suffix(slice_without_suffix(logged, "Desc"), "desc"));
}

// Legacy calls.

#define CONVOLUTION_FIELDS "xDesc|dxDesc|wDesc|dwDesc|yDesc|dyDesc|convDesc|alpha|alpha1|beta"

static bool read_legacy_convolution(const Field *arguments, Arena *arena, Convolution *out) {
    static const char *const names[] = {"xDesc|dxDesc", "wDesc|dwDesc", "yDesc|dyDesc"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const Field *descriptor = field_child(arguments, names[i]);
        if (!tensor_read(descriptor, arena, &out->tensors[i])) {
            return false;
        }
        out->names[i] = operand_name(arena, descriptor->name);
    }
    const Field *descriptor = field_child(arguments, "convDesc");
    out->alpha = 1;
    field_real(field_child(arguments, "alpha|alpha1"), &out->alpha);
    field_real(field_child(arguments, "beta"), &out->beta);
    return field_integers(field_child(descriptor, "padA"), arena, &out->lower_pad) &&
           field_integers(field_child(descriptor, "padA"), arena, &out->upper_pad) &&
           field_integers(field_child(descriptor, "strideA"), arena, &out->stride) &&
           field_integers(field_child(descriptor, "dilationA"), arena, &out->dilation) &&
           field_integer(field_child(descriptor, "mode"), &out->mode) &&
           field_integer(field_child(descriptor, "dataType"), &out->compute_type);
}

static bool is_part_of_choice(const Field *field) {
    return slice_is_any(field->name, "algo|mathType|mathMode|math_mode") ||
           slice_ends_with(field->name, "SizeInBytes") || slice_ends_with(field->name, "SpaceSize");
}

static bool is_usual_scalar(const Field *field) {
    double value = 0;
    return field_real(field, &value) && ((slice_starts_with(field->name, "alpha") && value == 1) ||
                                         (slice_starts_with(field->name, "beta") && value == 0));
}

static void add_legacy_value(Builder *builder, const Field *field) {
    if (field_is_null(field) || is_part_of_choice(field) || is_usual_scalar(field)) {
        return;
    }
    Slice symbol = field_symbol(field);
    Text *text = next_parameter(builder);
    double real = 0;
    if (slice_take(&symbol, "CUDNN_") && !slice_starts_with(symbol, "DATA_")) {
        add_lowercase(text, symbol);
    } else if (slice_starts_with(field->type, "CUDNN_DATA_") && field_real(field, &real)) {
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
            builder->hidden =
                hash_slice(builder->hidden, field_symbol(field_child(field, "seqLengthArray")));
        } else {
            add_legacy_fields(builder, field, "seed|nstates|plan");
        }
    }
}

Problem problem_of_arguments(const Function *function, const Field *arguments, Arena *arena) {
    Builder builder = {.arena = arena};
    Convolution convolution = {0};
    bool convolves = read_legacy_convolution(arguments, arena, &convolution);
    if (convolves) {
        add_convolution(&builder, &convolution);
    }
    add_legacy_fields(&builder, arguments, convolves ? CONVOLUTION_FIELDS : "");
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

static GraphValue value_or_zero(const GraphNode *node, int attribute_id) {
    const GraphValue *value = graph_value(node, attribute_id);
    return value != NULL ? *value : (GraphValue){0};
}

// The rows of all three directions start with input, filter and output, and end with the scalars.
static bool read_graph_convolution(const Graph *graph, const GraphNode *node, Arena *arena,
                                   Convolution *out) {
    const ApiAttribute *attributes = node->row->attributes;
    for (size_t i = 0; i < COUNT_OF(out->tensors); i++) {
        const GraphTensor *tensor = graph_node_tensor(graph, node, attributes[i].id);
        if (tensor == NULL) {
            return false;
        }
        out->tensors[i] = tensor->shape;
        out->names[i] = operand_name(arena, slice_of(attributes[i].tree));
    }
    out->lower_pad = value_or_zero(node, API_ATTR_CONVOLUTION_PRE_PADDINGS).integers;
    out->upper_pad = value_or_zero(node, API_ATTR_CONVOLUTION_POST_PADDINGS).integers;
    out->stride = value_or_zero(node, API_ATTR_CONVOLUTION_FILTER_STRIDES).integers;
    out->dilation = value_or_zero(node, API_ATTR_CONVOLUTION_DILATIONS).integers;
    out->mode = value_or_zero(node, API_ATTR_CONVOLUTION_CONV_MODE).integer;
    out->compute_type = value_or_zero(node, API_ATTR_CONVOLUTION_COMP_TYPE).integer;
    out->alpha = node->values[node->row->attribute_count - 2].real;
    out->beta = node->values[node->row->attribute_count - 1].real;
    return true;
}

static const char *node_name(const GraphNode *node, Arena *arena) {
    if (node->row != NULL && !is_pointwise(node)) {
        return node->row->kind;
    }
    const char *mode = api_constant_name(
        "CUDNN_POINTWISE_",
        is_pointwise(node) ? value_or_zero(node, API_ATTR_POINTWISE_MODE).integer : -1);
    Slice name = slice_of(mode != NULL ? mode : node->logged_type);
    name = slice_without_prefix(name, "CUDNN_POINTWISE_");
    name = slice_without_prefix(name, "CUDNN_BACKEND_OPERATION_");
    Text text = {0};
    add_lowercase(&text, slice_without_suffix(name, "_DESCRIPTOR"));
    const char *copy = arena_copy(arena, text_slice(&text));
    text_free(&text);
    return copy;
}

static size_t place_in(const GraphTensor **seen, size_t *count, const GraphTensor *tensor) {
    size_t place = 0;
    while (place < *count && seen[place] != tensor) {
        place++;
    }
    if (place == *count) {
        seen[(*count)++] = tensor;
    }
    return place;
}

// Tensors count by the order of their first use, so that uids do not.
static void add_nodes(Builder *builder, const Graph *graph) {
    const GraphTensor **seen = ARENA_NEW(builder->arena, const GraphTensor *, graph->tensor_count);
    size_t seen_count = 0;
    uint64_t hash = 0;
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        hash = hash_slice(hash, slice_of(node->logged_type));
        for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            const GraphValue *value = &node->values[i];

            hash = hash_number(hash, (uint64_t)value->integer);
            hash = hash_slice(hash, (Slice){(const char *)&value->real, sizeof value->real});
            for (size_t k = 0; k < value->integers.count; k++) {
                const GraphTensor *tensor = attribute_holds_tensors(attribute)
                                                ? graph_tensor(graph, value->integers.items[k])
                                                : NULL;
                if (tensor == NULL) {
                    hash = hash_number(hash, (uint64_t)value->integers.items[k]);
                    continue;
                }
                size_t before = seen_count;
                hash = tensor_hash(hash_number(hash, place_in(seen, &seen_count, tensor)),
                                   &tensor->shape);
                if (seen_count > before && !tensor->is_virtual && !tensor->by_value) {
                    Text name = {0};
                    add_lowercase(&name, slice_of(attribute->json != NULL ? attribute->json : "t"));
                    add_operand(builder, slice_without_suffix(text_slice(&name), "desc"),
                                tensor->shape);
                    text_free(&name);
                }
            }
        }
    }
    builder->hidden = hash;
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
    bool convolves = main != NULL && is_convolution(main) &&
                     read_graph_convolution(graph, main, arena, &convolution);
    if (convolves && graph->node_count == 1) {
        add_convolution(&builder, &convolution);
        return finish(&builder, main->row->kind);
    }
    add_nodes(&builder, graph);
    if (convolves) {
        add_convolution_parameters(&builder, &convolution);
    }
    if (graph->node_count > MOST_NAMED) {
        text_printf(next_parameter(&builder), "%zu operations", graph->node_count);
    } else if (graph->node_count > 1 || main == NULL) {
        next_parameter(&builder);
        for (size_t n = 0; n < graph->node_count; n++) {
            text_printf(&builder.parameters, "%s%s", n > 0 ? " + " : "",
                        node_name(&graph->nodes[n], arena));
        }
    }
    if (main == NULL) {
        return finish(&builder, "pointwise");
    }
    return finish(&builder, arena_printf(arena, "%s%s", graph->node_count > 1 ? "fused_" : "",
                                         node_name(main, arena)));
}
