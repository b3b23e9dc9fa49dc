#include "replay/reference/pointwise.h"

#include "model/computation/node_kind.h"

typedef enum {
    OF_X,       // y = f(x)
    OF_X_AND_B, // y = f(x, b)
    SLOPE,      // dx = dy * f(x)
} Form;

// clang-format off
#define MODE(name, form, function) {API_POINTWISE_##name, form, REF_##function}
static const struct {
    int mode;
    Form form;
    RefFunction function;
} modes[] = {
    MODE(ADD, OF_X_AND_B, ADD),          MODE(SUB, OF_X_AND_B, SUB),
    MODE(MUL, OF_X_AND_B, MUL),          MODE(DIV, OF_X_AND_B, DIV),
    MODE(MAX, OF_X_AND_B, MAX),          MODE(MIN, OF_X_AND_B, MIN),
    MODE(MOD, OF_X_AND_B, MOD),          MODE(FLOOR_MOD, OF_X_AND_B, FLOOR_MOD),
    MODE(POW, OF_X_AND_B, POW),          MODE(ATAN2, OF_X_AND_B, ATAN2),
    MODE(CMP_EQ, OF_X_AND_B, EQUAL),     MODE(CMP_NEQ, OF_X_AND_B, UNEQUAL),
    MODE(CMP_GT, OF_X_AND_B, GREATER),   MODE(CMP_GE, OF_X_AND_B, AT_LEAST),
    MODE(CMP_LT, OF_X_AND_B, LESS),      MODE(CMP_LE, OF_X_AND_B, AT_MOST),
    MODE(LOGICAL_AND, OF_X_AND_B, AND),  MODE(LOGICAL_OR, OF_X_AND_B, OR),
    MODE(LOGICAL_NOT, OF_X, NOT),        MODE(IDENTITY, OF_X, IDENTITY),
    MODE(ABS, OF_X, ABS),                MODE(NEG, OF_X, NEG),
    MODE(CEIL, OF_X, CEIL),              MODE(FLOOR, OF_X, FLOOR),
    MODE(SQRT, OF_X, SQRT),              MODE(RSQRT, OF_X, RSQRT),
    MODE(RECIPROCAL, OF_X, RECIPROCAL),  MODE(ERF, OF_X, ERF),
    MODE(EXP, OF_X, EXP),                MODE(LOG, OF_X, LOG),
    MODE(SIN, OF_X, SIN),                MODE(COS, OF_X, COS),
    MODE(TAN, OF_X, TAN),                MODE(SIGMOID_FWD, OF_X, SIGMOID),
    MODE(TANH_FWD, OF_X, TANH),          MODE(SOFTPLUS_FWD, OF_X, SOFTPLUS),
    MODE(RELU_FWD, OF_X, RELU),          MODE(RELU_BWD, SLOPE, RELU_SLOPE),
    MODE(ELU_FWD, OF_X, ELU),            MODE(ELU_BWD, SLOPE, ELU_SLOPE),
    MODE(SWISH_FWD, OF_X, SWISH),        MODE(SWISH_BWD, SLOPE, SWISH_SLOPE),
    MODE(GELU_FWD, OF_X, GELU),          MODE(GELU_BWD, SLOPE, GELU_SLOPE),
    MODE(GELU_APPROX_TANH_FWD, OF_X, GELU_TANH),
    MODE(GELU_APPROX_TANH_BWD, SLOPE, GELU_TANH_SLOPE),
};
// clang-format on

static int64_t mode_of(const GraphNode *node) {
    return graph_node_is_pointwise(node)
               ? graph_value_or_zero(node, API_ATTR_POINTWISE_MODE).integer
               : -1;
}

static bool feeds_exponential(Node node) {
    const GraphTensor *result = node_tensor(node, OF(POINTWISE_YDESC));
    for (size_t n = 0; n < node.graph->node_count; n++) {
        const GraphNode *next = &node.graph->nodes[n];
        if (mode_of(next) == API_POINTWISE_EXP &&
            graph_node_tensor(node.graph, next, OF(POINTWISE_XDESC)) == result) {
            return true;
        }
    }
    return false;
}

// cuDNN matches axes from the last, so an input of a lower rank gets leading axes of size 1.
static RefId operand(Node node, int attribute, int rank) {
    const GraphTensor *tensor = node_tensor(node, attribute);
    if (tensor == NULL) {
        return 0;
    }
    RefShape shape = tensor_shape(node.builder, tensor);
    if (shape.rank >= rank || shape_elements(shape) == 1) {
        return tensor_compact_value(node.builder, tensor);
    }
    RefId value = tensor_value(node.builder, tensor);
    RefShape wider = {.rank = rank};
    for (int d = 0; d < REF_RANK; d++) {
        wider.dims[d] = d < rank - shape.rank ? 1 : shape.dims[d - (rank - shape.rank)];
    }
    return build_reshape(node.builder, value, wider);
}

static RefId apply_curve(Node node, RefFunction function, RefId x) {
    if (function == REF_RELU || function == REF_RELU_SLOPE) {
        double upper = node_real(node, API_ATTR_POINTWISE_RELU_UPPER_CLIP, INFINITY);
        return build_curve(node.builder, function, x,
                           node_real(node, API_ATTR_POINTWISE_RELU_LOWER_CLIP, 0),
                           upper < 3.4e38 ? upper : INFINITY,
                           node_real(node, API_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 0));
    }
    int parameter = function == REF_ELU || function == REF_ELU_SLOPE ? API_ATTR_POINTWISE_ELU_ALPHA
                    : function == REF_SOFTPLUS ? API_ATTR_POINTWISE_SOFTPLUS_BETA
                                               : API_ATTR_POINTWISE_SWISH_BETA;
    return build_curve(node.builder, function, x, node_real(node, parameter, 1), 0, 0);
}

// The derivatives that are made of other functions.
static RefId composed_slope(Node node, int64_t mode, RefId x) {
    Builder *builder = node.builder;
    if (mode == API_POINTWISE_SOFTPLUS_BWD) {
        double beta = node_real(node, API_ATTR_POINTWISE_SOFTPLUS_BETA, 1);
        return build_unary(builder, REF_SIGMOID, build_scaled(builder, x, beta));
    }
    RefId one = build_constant(builder, 1);
    RefId y = build_unary(builder, mode == API_POINTWISE_TANH_BWD ? REF_TANH : REF_SIGMOID, x);
    return mode == API_POINTWISE_TANH_BWD
               ? build_binary(builder, REF_SUB, one, build_binary(builder, REF_MUL, y, y))
               : build_binary(builder, REF_MUL, y, build_binary(builder, REF_SUB, one, y));
}

static RefId apply_mode(Node node, RefId x, RefId b, RefShape shape) {
    Builder *builder = node.builder;
    int64_t mode = mode_of(node.node);
    int64_t axis = node_integer(node, API_ATTR_POINTWISE_AXIS);
    switch (mode) {
    case API_POINTWISE_GEN_INDEX:
        return axis >= 0 && axis < shape.rank && node.graph->from_json
                   ? build_position(builder, (int)axis, shape.dims[axis])
                   : builder_fail(builder, "the axis of its index operation is not logged");
    case API_POINTWISE_BINARY_SELECT:
        return build_select(builder, operand(node, OF(POINTWISE_TDESC), shape.rank),
                            node_mask_value(node, x), node_mask_value(node, b));
    case API_POINTWISE_ADD_SQUARE:
        return build_binary(builder, REF_ADD, x, build_binary(builder, REF_MUL, b, b));
    case API_POINTWISE_TANH_BWD:
    case API_POINTWISE_SIGMOID_BWD:
    case API_POINTWISE_SOFTPLUS_BWD:
        return build_binary(builder, REF_MUL, b, composed_slope(node, mode, x));
    default:
        break;
    }
    if (mode == API_POINTWISE_SUB && feeds_exponential(node)) {
        return build_exponent(builder, x, b);
    }
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (modes[i].mode != mode) {
            continue;
        }
        if (modes[i].form == OF_X_AND_B) {
            return build_binary(builder, modes[i].function, x, b);
        }
        RefId y = apply_curve(node, modes[i].function, x);
        return modes[i].form == SLOPE ? build_binary(builder, REF_MUL, b, y) : y;
    }
    return builder_fail(builder, "there is no reference for its pointwise mode");
}

void lower_pointwise(Node node) {
    Builder *builder = node.builder;
    bool is_backward = node_tensor(node, OF(POINTWISE_DXDESC)) != NULL;
    int output = is_backward ? OF(POINTWISE_DXDESC) : OF(POINTWISE_YDESC);
    RefShape shape = node_shape(node, output);
    node_computes_in(node, API_ATTR_POINTWISE_MATH_PREC);
    RefId x = operand(node, OF(POINTWISE_XDESC), shape.rank);
    RefId b = operand(node, is_backward ? OF(POINTWISE_DYDESC) : OF(POINTWISE_BDESC), shape.rank);
    x = build_scaled(builder, x, node_real(node, OF(POINTWISE_ALPHA1), 1));
    b = b != 0 ? build_scaled(builder, b, node_real(node, OF(POINTWISE_ALPHA2), 1)) : 0;
    node_output(node, output, apply_mode(node, x, b, shape));
}
