#include "replay/reference/steps.h"

#include "kernels/reference/matmul.h"
#include "kernels/reference/reduce.h"
#include "kernels/reference/slice.h"

static RefId fail_on_shapes(Builder *builder) {
    return builder_fail(builder, "the shapes of its tensors do not fit together");
}

static RefShape broadcast_shape(Builder *builder, RefShape shape, RefShape other) {
    shape.rank = shape.rank > other.rank ? shape.rank : other.rank;
    for (int d = 0; d < REF_RANK; d++) {
        if (shape.dims[d] == 1) {
            shape.dims[d] = other.dims[d];
        } else if (other.dims[d] != 1 && other.dims[d] != shape.dims[d]) {
            fail_on_shapes(builder);
        }
    }
    return shape;
}

static RefId build_pointwise(Builder *builder, RefFunction function, int count, RefValue value) {
    value.operation = REF_POINTWISE;
    value.shape = shape_of(builder, 0);
    value.integers[REF_POINTWISE_FUNCTION] = function;
    value.integers[REF_POINTWISE_COMPUTE_TYPE] = builder->compute_type;
    for (int i = 0; i < count; i++) {
        if (value.inputs[i] == 0) {
            return builder_fail(builder, "an operation lacks one of its inputs");
        }
        value.shape = broadcast_shape(builder, value.shape, shape_of(builder, value.inputs[i]));
    }
    return build_step(builder, value);
}

RefId build_unary(Builder *builder, RefFunction function, RefId x) {
    return build_curve(builder, function, x, 0, 0, 0);
}

RefId build_curve(Builder *builder, RefFunction function, RefId x, double first, double second,
                  double third) {
    return build_pointwise(builder, function, 1,
                           (RefValue){.inputs = {x}, .reals = {first, second, third}});
}

RefId build_binary(Builder *builder, RefFunction function, RefId x, RefId y) {
    return build_pointwise(builder, function, 2, (RefValue){.inputs = {x, y}});
}

RefId build_select(Builder *builder, RefId condition, RefId if_true, RefId if_false) {
    return build_pointwise(builder, REF_SELECT, 3,
                           (RefValue){.inputs = {if_true, if_false, condition}});
}

RefId build_exponent(Builder *builder, RefId x, RefId y) {
    return build_pointwise(builder, REF_SUB, 2,
                           (RefValue){.inputs = {x, y}, .integers[REF_POINTWISE_IS_REGROUPED] = 1});
}

RefId build_scaled(Builder *builder, RefId x, double factor) {
    if (factor == 1) {
        return x;
    }
    RefId constant = build_constant(builder, factor);
    return build_binary(builder, REF_MUL, x, constant);
}

// Whether rounding x to the type would change nothing.
static bool is_rounded_to(const Builder *builder, RefId x, RefType type) {
    const RefValue *value = &builder->steps.items[x];
    if (value->type != REF_EXACT) {
        return value->type == type ||
               (type == REF_FLOAT && value->type > REF_FLOAT && value->type < REF_E8M0);
    }
    if (value->operation == REF_SLICE || value->operation == REF_RESHAPE) {
        return is_rounded_to(builder, value->inputs[0], type);
    }
    if (value->operation != REF_POINTWISE) {
        return false;
    }
    int64_t function = value->integers[REF_POINTWISE_FUNCTION];
    if (function == REF_IDENTITY) {
        return is_rounded_to(builder, value->inputs[0], type);
    }
    return (function >= REF_EQUAL && function <= REF_NOT) ||
           (type == REF_FLOAT && value->integers[REF_POINTWISE_COMPUTE_TYPE] == REF_FLOAT);
}

RefId build_rounded(Builder *builder, RefId x, RefType type) {
    if (x == 0 || type == REF_EXACT || is_rounded_to(builder, x, type)) {
        return x;
    }
    const RefValue *value = &builder->steps.items[x];
    return build_step(builder, (RefValue){.operation = REF_POINTWISE,
                                          .shape = value->shape,
                                          .type = type,
                                          .inputs = {x},
                                          .integers = {REF_IDENTITY, REF_EXACT}});
}

RefId build_blend(Builder *builder, RefId x, double alpha, RefTensor tensor, double beta) {
    x = build_scaled(builder, x, alpha);
    return beta == 0 ? x
                     : build_binary(builder, REF_ADD, x,
                                    build_scaled(builder, build_input(builder, tensor), beta));
}

static bool check_axis(Builder *builder, int64_t axis) {
    if (axis < 0 || axis >= REF_RANK) {
        builder_fail(builder, "an operation names an axis that its tensors do not have");
    }
    return !builder->failed;
}

RefId build_position(Builder *builder, int axis, int64_t size) {
    if (!check_axis(builder, axis)) {
        return 0;
    }
    RefValue value = {.operation = REF_POSITION, .shape = shape_of(builder, 0), .integers = {axis}};
    value.shape.rank = axis + 1;
    value.shape.dims[axis] = size;
    return build_step(builder, value);
}

// The block of one step in a chain of reductions. `left` is what each axis still has to shrink by.
static bool choose_block(RefValue *value, const RefShape *goal, int64_t left[REF_RANK]) {
    enum { LARGEST_BLOCK = 64 };
    int64_t room = LARGEST_BLOCK;
    bool is_last = true;
    for (int d = REF_RANK - 1; d >= 0; d--) {
        int64_t block = ref_min(left[d], room);
        // Where several results share an axis, no block may reach from one into the next.
        while (goal->dims[d] > 1 && left[d] % block != 0) {
            block = room == LARGEST_BLOCK ? block + 1 : block - 1;
        }
        room = ref_max(room / block, 1);
        left[d] = (left[d] + block - 1) / block;
        value->integers[REF_REDUCE_BLOCK + d] = block;
        value->shape.dims[d] = goal->dims[d] * left[d];
        is_last &= left[d] == 1;
    }
    return is_last;
}

RefId build_reduce(Builder *builder, RefFunction function, RefId x, RefShape shape) {
    enum { LONGEST_SHARED_AXIS = 1 << 24 };
    RefShape from = shape_of(builder, x);
    int64_t left[REF_RANK];
    for (int d = 0; d < REF_RANK; d++) {
        if (x == 0 || shape.dims[d] < 1 || from.dims[d] % shape.dims[d] != 0 ||
            (shape.dims[d] > 1 && from.dims[d] / shape.dims[d] > LONGEST_SHARED_AXIS)) {
            return fail_on_shapes(builder);
        }
        left[d] = from.dims[d] / shape.dims[d];
    }
    int64_t terms = shape_elements(from) / shape_elements(shape);
    for (bool is_last = terms == 1; !is_last; terms = 0) {
        RefValue value = {.operation = REF_REDUCE,
                          .shape = from,
                          .inputs = {x},
                          .integers = {function, builder->compute_type, terms}};
        is_last = choose_block(&value, &shape, left);
        value.type = is_last && function <= REF_MUL ? builder->compute_type : REF_EXACT;
        x = build_step(builder, value);
    }
    return x;
}

RefId build_mean(Builder *builder, RefId x, RefShape shape) {
    RefId sum = build_reduce(builder, REF_ADD, x, shape);
    int64_t count = sum != 0 ? shape_elements(shape_of(builder, x)) / shape_elements(shape) : 1;
    return build_binary(builder, REF_DIV, sum, build_constant(builder, (double)count));
}

ProductTypes product_types(RefType input, RefType compute, RefType output) {
    bool is_fp8 = input >= REF_E4M3 && input <= REF_E2M1;
    bool holds_partials = output == REF_HALF || output == REF_BFLOAT16;
    return (ProductTypes){input == REF_FLOAT ? REF_TF32 : input, is_fp8 ? REF_FP8_SUM : compute,
                          holds_partials ? output : REF_EXACT};
}

RefId build_matmul(Builder *builder, RefId a, RefId b, ProductTypes types) {
    RefShape shape = shape_of(builder, a);
    RefShape other = shape_of(builder, b);
    int row = shape.rank - 2;
    if (row < 0 || other.rank != shape.rank || shape.dims[row + 1] != other.dims[row]) {
        return fail_on_shapes(builder);
    }
    for (int d = 0; d < row; d++) {
        int64_t size = ref_max(shape.dims[d], other.dims[d]);
        if (size % shape.dims[d] != 0 || size % other.dims[d] != 0) {
            return fail_on_shapes(builder);
        }
        shape.dims[d] = size;
    }
    shape.dims[row + 1] = other.dims[row + 1];
    return build_step(builder, (RefValue){.operation = REF_MATMUL,
                                          .shape = shape,
                                          .inputs = {a, b},
                                          .integers = {types.operand, types.sum, types.partial}});
}

RefId build_reshape(Builder *builder, RefId x, RefShape shape) {
    RefShape from = shape_of(builder, x);
    if (x != 0 && shapes_equal(from, shape) && from.rank == shape.rank) {
        return x;
    }
    RefId result =
        build_step(builder, (RefValue){.operation = REF_RESHAPE, .shape = shape, .inputs = {x}});
    return x != 0 && shape_elements(shape_of(builder, result)) == shape_elements(from)
               ? result
               : fail_on_shapes(builder);
}

// A slice that takes all of x.
static RefValue whole_slice(Builder *builder, RefId x) {
    RefValue value = {.operation = REF_SLICE, .shape = shape_of(builder, x), .inputs = {x}};
    for (int d = 0; d < REF_RANK; d++) {
        value.integers[REF_SLICE_AXIS + d] = d;
        value.integers[REF_SLICE_STEP + d] = 1;
    }
    if (x == 0) {
        fail_on_shapes(builder);
    }
    return value;
}

RefId build_transpose(Builder *builder, RefId x, const int64_t *order) {
    RefValue value = whole_slice(builder, x);
    RefShape from = value.shape;
    unsigned seen = 0;
    bool moves = false;
    for (int d = 0; d < from.rank; d++) {
        if (order[d] < 0 || order[d] >= from.rank || (seen >> order[d] & 1) != 0) {
            return builder_fail(builder, "a transpose does not name each axis once");
        }
        seen |= 1U << order[d];
        moves |= order[d] != d;
        value.integers[REF_SLICE_AXIS + d] = order[d];
        value.shape.dims[d] = from.dims[order[d]];
    }
    return moves ? build_step(builder, value) : x;
}

RefId build_swap_axes(Builder *builder, RefId x, int one, int other) {
    int64_t order[REF_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (!check_axis(builder, one) || !check_axis(builder, other)) {
        return 0;
    }
    order[one] = other;
    order[other] = one;
    return build_transpose(builder, x, order);
}

RefId build_slice(Builder *builder, RefId x, int axis, int64_t first, int64_t size, int64_t step) {
    RefValue value = whole_slice(builder, x);
    if (!check_axis(builder, axis) ||
        fabs((double)first) + fabs((double)size * (double)step) > 0x1p52) {
        return fail_on_shapes(builder);
    }
    if (first == 0 && step == 1 && size == value.shape.dims[axis]) {
        return x;
    }
    value.shape.rank = value.shape.rank > axis ? value.shape.rank : axis + 1;
    value.shape.dims[axis] = size;
    value.integers[REF_SLICE_FIRST + axis] = first;
    value.integers[REF_SLICE_STEP + axis] = step;
    return build_step(builder, value);
}

RefId build_broadcast(Builder *builder, RefId x, RefShape shape) {
    RefShape from = shape_of(builder, x);
    if (x == 0 || !shapes_equal(broadcast_shape(builder, from, shape), shape)) {
        return fail_on_shapes(builder);
    }
    if (shapes_equal(from, shape) && from.rank == shape.rank) {
        return x;
    }
    return build_step(builder, (RefValue){.operation = REF_POINTWISE,
                                          .shape = shape,
                                          .inputs = {x},
                                          .integers = {REF_IDENTITY, REF_EXACT}});
}

RefId build_concat(Builder *builder, const RefId *parts, size_t count, int axis) {
    if (count == 0 || !check_axis(builder, axis)) {
        return fail_on_shapes(builder);
    }
    if (count == 1) {
        return parts[0];
    }
    RefValue value = {.operation = REF_CONCAT, .integers = {axis}};
    size_t run = (count + REF_INPUTS - 1) / REF_INPUTS;
    int64_t length = 0;
    for (size_t i = 0, first = 0; first < count; i++, first += run) {
        value.inputs[i] =
            build_concat(builder, parts + first, run < count - first ? run : count - first, axis);
        RefShape shape = shape_of(builder, value.inputs[i]);
        length += shape.dims[axis];
        shape.dims[axis] = value.shape.dims[axis];
        if (value.inputs[i] == 0 || (i > 0 && !shapes_equal(shape, value.shape))) {
            return fail_on_shapes(builder);
        }
        value.shape = shape;
    }
    value.shape.rank = value.shape.rank > axis ? value.shape.rank : axis + 1;
    value.shape.dims[axis] = length;
    return build_step(builder, value);
}

RefId build_gather(Builder *builder, RefId x, int count, const int *axes, const RefId *indexes,
                   double outside) {
    RefValue value = {
        .operation = REF_GATHER, .shape = shape_of(builder, x), .inputs = {x}, .reals = {outside}};
    for (int i = 0; i < count; i++) {
        if (x == 0 || indexes[i] == 0 || i + 1 == REF_INPUTS || !check_axis(builder, axes[i])) {
            return fail_on_shapes(builder);
        }
        value.shape.dims[axes[i]] = 1;
        value.integers[i] = axes[i];
        value.inputs[i + 1] = indexes[i];
    }
    for (int i = 0; i < count; i++) {
        value.shape = broadcast_shape(builder, value.shape, shape_of(builder, indexes[i]));
    }
    return build_step(builder, value);
}
