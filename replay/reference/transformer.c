#include "replay/reference/transformer.h"

#include "kernels/reference/sampler.h"
#include "replay/reference/arguments.h"
#include "replay/reference/settings.h"
#include "replay/reference/steps.h"

// From -1 to 1 along the axis. It is undefined for a single point.
static RefId coordinates(Builder *builder, int axis, RefShape grid) {
    int64_t size = grid.dims[axis];
    RefId spacing = build_parameter(builder, size > 1 ? 2 / (double)(size - 1) : NAN);
    RefId offset = build_binary(builder, REF_MUL, build_position(builder, axis, size), spacing);
    return build_broadcast(builder, build_exponent(builder, offset, build_constant(builder, 1)),
                           SHAPE(1, grid.dims[1], grid.dims[2], 1, 1));
}

// The points (column, row, 1) that theta maps, as (1, H, W, 1, 3).
static RefId base_points(Builder *builder, RefTensor grid) {
    builder->compute_type = grid.type;
    RefShape shape = SHAPE(1, grid.shape.dims[1], grid.shape.dims[2], 1, 1);
    const RefId parts[] = {coordinates(builder, 2, shape), coordinates(builder, 1, shape),
                           build_broadcast(builder, build_constant(builder, 1), shape)};
    return build_concat(builder, parts, COUNT_OF(parts), 4);
}

void lower_grid_generator_forward(Builder *builder) {
    RefTensor grid = argument_tensor(builder, "grid");
    RefId points = base_points(builder, grid);
    RefId theta = build_reshape(builder, build_argument(builder, "theta"),
                                SHAPE(grid.shape.dims[0], 1, 1, 2, 3));
    build_output(
        builder, grid,
        build_reduce(builder, REF_ADD, build_binary(builder, REF_MUL, theta, points), grid.shape));
}

void lower_grid_generator_backward(Builder *builder) {
    RefTensor grid = argument_tensor(builder, "dgrid");
    RefTensor theta = argument_tensor(builder, "dtheta");
    RefId points = base_points(builder, grid);
    RefId terms = build_binary(builder, REF_MUL, build_input(builder, grid), points);
    RefId sum = build_reduce(builder, REF_ADD, terms, SHAPE(grid.shape.dims[0], 1, 1, 2, 3));
    build_output(builder, theta, build_reshape(builder, sum, theta.shape));
}

// `samples` is the name of y or dy.
static RefId sample(Builder *builder, int result, const char *samples) {
    RefTensor x = argument_tensor(builder, "x");
    RefTensor y = argument_tensor(builder, samples);
    RefTensor grid = argument_tensor(builder, "grid");
    const int64_t *points = grid.shape.dims;
    compute_as_for(builder, x);
    if (x.shape.rank != 4 ||
        !shapes_equal(grid.shape, SHAPE(x.shape.dims[0], points[1], points[2], 2)) ||
        !shapes_equal(y.shape, SHAPE(points[0], x.shape.dims[1], points[1], points[2]))) {
        return builder_fail(builder, "the shapes of its tensors do not fit together");
    }
    const RefShape shapes[] = {
        [REF_SAMPLES] = y.shape, [REF_SAMPLED_IMAGE] = x.shape, [REF_SAMPLED_GRID] = grid.shape};
    RefValue step = {
        .operation = REF_SAMPLER, .shape = shapes[result], .integers = {result, x.type}};
    step.inputs[0] = build_input(builder, x);
    step.inputs[1] = build_input(builder, grid);
    step.inputs[2] = result != REF_SAMPLES ? build_input(builder, y) : 0;
    return build_step(builder, step);
}

void lower_grid_sampler_forward(Builder *builder) {
    build_blended_output(builder, "y", sample(builder, REF_SAMPLES, "y"), "alpha", "beta");
}

void lower_grid_sampler_backward(Builder *builder) {
    build_blended_output(builder, "dx", sample(builder, REF_SAMPLED_IMAGE, "dy"), "alpha", "beta");
    build_blended_output(builder, "dgrid", sample(builder, REF_SAMPLED_GRID, "dy"), "alphaDgrid",
                         "betaDgrid");
}
