#include "replay/reference/matmul.h"

#include "kernels/reference/matmul.h"

RefId build_limited_matmul(Builder *builder, RefId a, RefId b, ProductTypes types,
                           const RefId limits[3], double padding) {
    RefId product = build_matmul(builder, a, b, types);
    RefShape shape = shape_of(builder, product);
    for (int i = 0; i < 3 && product != 0; i++) {
        RefShape limit = shape_of(builder, limits[i]);
        for (int d = 0; d < REF_RANK; d++) {
            if (limit.dims[d] != 1 && (d >= shape.rank - 2 || limit.dims[d] != shape.dims[d])) {
                return builder_fail(builder, "its lengths do not have one item for each matrix");
            }
        }
        builder->steps.items[product].inputs[REF_MATMUL_M + i] = limits[i];
        builder->steps.items[product].reals[0] = padding;
    }
    return product;
}

void lower_matmul(Node node) {
    node_computes_in(node, API_ATTR_MATMUL_COMP_TYPE);
    ProductTypes types =
        node_product_types(node, OF(MATMUL_ADESC), OF(MATMUL_BDESC), OF(MATMUL_CDESC));
    RefId a = node_input(node, OF(MATMUL_ADESC));
    RefId b = node_input(node, OF(MATMUL_BDESC));
    RefId limits[3];
    limits[0] = node_input(node, OF(MATMUL_GEMM_M_OVERRIDE_DESC));
    limits[1] = node_input(node, OF(MATMUL_GEMM_N_OVERRIDE_DESC));
    limits[2] = node_input(node, OF(MATMUL_GEMM_K_OVERRIDE_DESC));
    // Engines differ in whether they write the default padding, which is 0.
    double padding = node_real(node, API_ATTR_MATMUL_PADDING_VALUE, 0);
    node_output(
        node, OF(MATMUL_CDESC),
        build_limited_matmul(node.builder, a, b, types, limits, padding != 0 ? padding : NAN));
}

// The expert of each token, in the shape (1, tokens). The groups go through the experts in turn.
// It is negative for a token before the first group.
static RefId expert_of_tokens(Builder *builder, RefId offsets, int64_t tokens, int64_t experts) {
    builder->compute_type = REF_INT64;
    RefId started = build_binary(builder, REF_AT_MOST, offsets, build_position(builder, 1, tokens));
    RefId count = build_reduce(builder, REF_ADD, started, SHAPE(1, tokens));
    RefId group = build_binary(builder, REF_SUB, count, build_constant(builder, 1));
    return build_binary(builder, REF_MOD, group, build_constant(builder, (double)experts));
}

void lower_grouped_matmul(Node node) {
    Builder *builder = node.builder;
    int64_t mode = node_integer(node, OF(MOE_GROUPED_MATMUL_MODE));
    if (mode == API_MOE_GROUPED_MATMUL_MODE_SCATTER) {
        builder_fail(builder, "there is no reference for a grouped matmul that scatters");
    }
    node_computes_in(node, OF(MOE_GROUPED_MATMUL_MATH_PREC));
    ProductTypes types =
        node_product_types(node, OF(MOE_GROUPED_MATMUL_TOKEN_DESC),
                           OF(MOE_GROUPED_MATMUL_WEIGHT_DESC), OF(MOE_GROUPED_MATMUL_OUTPUT_DESC));
    RefId tokens = node_input(node, OF(MOE_GROUPED_MATMUL_TOKEN_DESC));
    if (mode == API_MOE_GROUPED_MATMUL_MODE_GATHER) {
        RefId chosen = node_input(node, OF(MOE_GROUPED_MATMUL_TOKEN_INDEX_DESC));
        tokens = build_gather(builder, tokens, 1, (const int[]){1}, &chosen, NAN);
    }
    RefId weights = node_input(node, OF(MOE_GROUPED_MATMUL_WEIGHT_DESC));
    RefId by_all_experts = build_matmul(builder, tokens, weights, types);
    RefId expert =
        expert_of_tokens(builder, node_input(node, OF(MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC)),
                         shape_of(builder, tokens).dims[1], shape_of(builder, weights).dims[0]);
    node_output(node, OF(MOE_GROUPED_MATMUL_OUTPUT_DESC),
                build_gather(builder, by_all_experts, 1, (const int[]){0}, &expert, NAN));
}

void lower_grouped_matmul_backward(Node node) {
    Builder *builder = node.builder;
    node_computes_in(node, OF(MOE_GROUPED_MATMUL_BWD_MATH_PREC));
    ProductTypes types = node_product_types(node, OF(MOE_GROUPED_MATMUL_BWD_TOKEN_DESC),
                                            OF(MOE_GROUPED_MATMUL_BWD_DOUTPUT_DESC),
                                            OF(MOE_GROUPED_MATMUL_BWD_DWEIGHT_DESC));
    RefId tokens = node_input(node, OF(MOE_GROUPED_MATMUL_BWD_TOKEN_DESC));
    RefId gradient = node_input(node, OF(MOE_GROUPED_MATMUL_BWD_DOUTPUT_DESC));
    int64_t experts = node_shape(node, OF(MOE_GROUPED_MATMUL_BWD_DWEIGHT_DESC)).dims[0];
    RefId expert = expert_of_tokens(
        builder, node_input(node, OF(MOE_GROUPED_MATMUL_BWD_FIRST_TOKEN_OFFSET_DESC)),
        shape_of(builder, tokens).dims[1], experts);
    RefId is_own = build_binary(builder, REF_EQUAL, expert, build_position(builder, 0, experts));
    RefId own = build_select(builder, is_own, tokens, build_constant(builder, 0));
    node_output(node, OF(MOE_GROUPED_MATMUL_BWD_DWEIGHT_DESC),
                build_matmul(builder, build_swap_axes(builder, own, 1, 2), gradient, types));
}

void lower_dequantize(Node node) {
    Builder *builder = node.builder;
    RefId x = node_input(node, OF(BLOCK_SCALE_DEQUANTIZE_XDESC));
    RefId scale = node_input(node, OF(BLOCK_SCALE_DEQUANTIZE_SCALE_DESC));
    Integers blocks = node_integers(node, OF(BLOCK_SCALE_DEQUANTIZE_BLOCK_SIZE));
    RefShape shape = shape_of(builder, x);
    if (node_integer(node, OF(BLOCK_SCALE_DEQUANTIZE_NEG_SCALE)) != 0) {
        builder_fail(builder, "there is no reference for negative block scales");
    }
    builder->compute_type = REF_INT64;
    for (int d = 0; d < shape.rank; d++) {
        int64_t count = shape_of(builder, scale).dims[d];
        // Several sizes are those of the last axes. A single one is that of any axis with blocks.
        size_t at = blocks.count == 1 ? 0 : blocks.count - (size_t)(shape.rank - d);
        int64_t block = at < blocks.count ? blocks.items[at] : 0;
        if (count != 1 && count != shape.dims[d] && block > 0) {
            RefId position = build_position(builder, d, shape.dims[d]);
            RefId index =
                build_binary(builder, REF_DIV, position, build_constant(builder, (double)block));
            scale = build_gather(builder, scale, 1, &d, &index, NAN);
        }
    }
    node_computes_in(node, OF(BLOCK_SCALE_DEQUANTIZE_MATH_PREC));
    node_output(node, OF(BLOCK_SCALE_DEQUANTIZE_YDESC), build_binary(builder, REF_MUL, x, scale));
}
