// The common steps of a reference program. They compute in builder->compute_type.
//
// Axes are matched from the first, and an axis of size 1 is broadcast. So a value of the shape
// (1, C) fits one of the shape (N, C, H, W).
#pragma once

#include "kernels/reference/pointwise.h"
#include "replay/reference/builder.h"

RefId build_unary(Builder *builder, RefFunction function, RefId x);
// For a function with parameters, such as REF_RELU or REF_CLAMP.
RefId build_curve(Builder *builder, RefFunction function, RefId x, double first, double second,
                  double third);
RefId build_binary(Builder *builder, RefFunction function, RefId x, RefId y);
RefId build_select(Builder *builder, RefId condition, RefId if_true, RefId if_false);
// x - y as the argument of an exponential, which cuDNN computes as x * log2(e) - y * log2(e).
RefId build_exponent(Builder *builder, RefId x, RefId y);
// x * factor, or x itself for a factor of 1.
RefId build_scaled(Builder *builder, RefId x, double factor);
// Allows for cuDNN storing x in the type.
RefId build_rounded(Builder *builder, RefId x, RefType type);
// alpha * x + beta * what the tensor held before the call. The tensor is not read if beta is 0.
RefId build_blend(Builder *builder, RefId x, double alpha, RefTensor tensor, double beta);

// Each element's index along the axis. The value has `size` elements along it, and 1 along others.
RefId build_position(Builder *builder, int axis, int64_t size);

// Reduces x to the shape with REF_ADD, REF_MUL, REF_MAX or REF_MIN. Each size of the shape has to
// divide that of x, and neighbouring elements are combined.
RefId build_reduce(Builder *builder, RefFunction function, RefId x, RefShape shape);
RefId build_mean(Builder *builder, RefId x, RefShape shape);

// See kernels/reference/product.h.
typedef struct {
    RefType operand, sum, partial;
} ProductTypes;

// The types with which an engine may multiply inputs of one type into an output of another.
ProductTypes product_types(RefType input, RefType compute, RefType output);
// Both inputs have the same rank, of at least 2. See kernels/reference/matmul.h.
RefId build_matmul(Builder *builder, RefId a, RefId b, ProductTypes types);

RefId build_reshape(Builder *builder, RefId x, RefShape shape);
// Axis d of the result is axis order[d] of x. `order` has as many items as x has axes.
RefId build_transpose(Builder *builder, RefId x, const int64_t *order);
RefId build_swap_axes(Builder *builder, RefId x, int one, int other);
// `size` indexes of one axis: first, first + step and so on. Outside x the result is 0.
RefId build_slice(Builder *builder, RefId x, int axis, int64_t first, int64_t size, int64_t step);
// Repeats x along its axes of size 1.
RefId build_broadcast(Builder *builder, RefId x, RefShape shape);
RefId build_concat(Builder *builder, const RefId *parts, size_t count, int axis);
// x, with the index along axes[i] taken from indexes[i]. An index out of range gives `outside`.
RefId build_gather(Builder *builder, RefId x, int count, const int *axes, const RefId *indexes,
                   double outside);
