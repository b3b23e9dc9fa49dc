// The last `rope_dim` features of each row are cut in two halves. Feature i of the first and
// feature i of the second are rotated together. The features before them are only scaled.
#include "replay/reference/rope.h"

enum { SEQUENCE_AXIS = 2, FEATURE_AXIS = 3 };

typedef struct {
    int x, y, angles, scale, rotated;
    double direction;
} Attributes;

// The tensor has each angle twice. cuDNN does not say which it reads, so the two have to be equal.
static RefId angles_of(Builder *builder, RefId tensor, int64_t rows, int64_t half) {
    tensor =
        build_swap_axes(builder, build_slice(builder, tensor, 0, 0, rows, 1), 0, SEQUENCE_AXIS);
    RefId first = build_slice(builder, tensor, FEATURE_AXIS, 0, half, 1);
    RefId second = build_slice(builder, tensor, FEATURE_AXIS, half, half, 1);
    return build_select(builder, build_binary(builder, REF_EQUAL, first, second), first,
                        build_constant(builder, NAN));
}

static void lower_rope(Node node, Attributes attributes) {
    Builder *builder = node.builder;
    RefId x = node_input(node, attributes.x);
    RefShape shape = node_shape(node, attributes.x);
    RefShape table = node_shape(node, attributes.angles);
    int64_t rotated = node_integer(node, attributes.rotated);
    rotated = rotated != 0 ? rotated : shape.dims[FEATURE_AXIS];
    if (shape.rank != 4 || rotated < 2 || rotated % 2 != 0 || rotated > shape.dims[FEATURE_AXIS] ||
        !shapes_equal(table, SHAPE(table.dims[0], 1, 1, rotated)) ||
        table.dims[0] < shape.dims[SEQUENCE_AXIS]) {
        builder_fail(builder, "there is no reference for this form of RoPE");
        return;
    }
    int64_t kept = shape.dims[FEATURE_AXIS] - rotated;
    int64_t half = rotated / 2;
    RefId angles =
        angles_of(builder, node_input(node, attributes.angles), shape.dims[SEQUENCE_AXIS], half);
    RefId cosine = build_unary(builder, REF_COS, angles);
    RefId sine = build_scaled(builder, build_unary(builder, REF_SIN, angles), attributes.direction);
    RefId low = build_slice(builder, x, FEATURE_AXIS, kept, half, 1);
    RefId high = build_slice(builder, x, FEATURE_AXIS, kept + half, half, 1);
    RefId parts[3];
    size_t count = 0;
    if (kept > 0) {
        parts[count++] = build_slice(builder, x, FEATURE_AXIS, 0, kept, 1);
    }
    RefId straight = build_binary(builder, REF_MUL, low, cosine);
    parts[count++] =
        build_binary(builder, REF_SUB, straight, build_binary(builder, REF_MUL, high, sine));
    straight = build_binary(builder, REF_MUL, high, cosine);
    parts[count++] =
        build_binary(builder, REF_ADD, straight, build_binary(builder, REF_MUL, low, sine));
    node_output(node, attributes.y,
                build_scaled(builder, build_concat(builder, parts, count, FEATURE_AXIS),
                             node_real(node, attributes.scale, 1)));
}

void lower_rope_forward(Node node) {
    lower_rope(node, (Attributes){OF(ROPE_FWD_XDESC), OF(ROPE_FWD_YDESC), OF(ROPE_FWD_FREQSDESC),
                                  OF(ROPE_FWD_OUTPUT_SCALE), OF(ROPE_FWD_ROPE_DIM), 1});
}

void lower_rope_backward(Node node) {
    lower_rope(node, (Attributes){OF(ROPE_BWD_DYDESC), OF(ROPE_BWD_DXDESC), OF(ROPE_BWD_FREQSDESC),
                                  OF(ROPE_BWD_OUTPUT_SCALE), OF(ROPE_BWD_ROPE_DIM), -1});
}
