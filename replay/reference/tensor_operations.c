#include "replay/reference/tensor_operations.h"

#include "replay/reference/arguments.h"
#include "replay/reference/reduction.h"
#include "replay/reference/settings.h"
#include "replay/reference/steps.h"

// Also chooses the compute type.
static RefTensor destination(Builder *builder, const char *names) {
    RefTensor tensor = argument_tensor(builder, names);
    compute_as_for(builder, tensor);
    return tensor;
}

void lower_set_tensor(Builder *builder) {
    build_output(builder, destination(builder, "srcDestData"),
                 build_constant(builder, setting_real(builder, "value")));
}

void lower_scale_tensor(Builder *builder) {
    RefTensor tensor = destination(builder, "srcDestData");
    build_output(
        builder, tensor,
        build_scaled(builder, build_input(builder, tensor), setting_real(builder, "alpha")));
}

void lower_add_tensor(Builder *builder) {
    destination(builder, "srcDestData");
    build_blended_output(builder, "srcDestData", build_argument(builder, "biasData"), "alpha",
                         "beta");
}

static int64_t item_or(const Builder *builder, const char *path, int index, int64_t otherwise) {
    const Value *array = setting_at(builder, path);
    return array != NULL && index < array->integer ? array->ints[index] : otherwise;
}

static RefId pad(Builder *builder, RefId x) {
    RefShape shape = shape_of(builder, x);
    for (int d = 0; d < shape.rank; d++) {
        int64_t before = item_or(builder, "transDesc.padBeforeA", d, 0);
        int64_t size = before + shape.dims[d] + item_or(builder, "transDesc.padAfterA", d, 0);
        bool unfolds = setting_integer(builder, "transDesc.direction", 0) != API_TRANSFORM_FOLD;
        if (item_or(builder, "transDesc.foldA", d, 1) > 1 || (unfolds && size != shape.dims[d])) {
            return builder_fail(builder, "cuDNN does not say in which order it folds a tensor");
        }
        if (size != shape.dims[d] && setting_real(builder, "beta") != 0) {
            return builder_fail(builder, "cuDNN does not say whether beta applies to the padding");
        }
        x = build_slice(builder, x, d, -before, size, 1);
    }
    return x;
}

void lower_transform_tensor(Builder *builder) {
    RefTensor tensor = destination(builder, "destData");
    RefId x = pad(builder, build_argument(builder, "srcData"));
    if (!shapes_equal(shape_of(builder, x), tensor.shape)) {
        builder_fail(builder, "the shapes of its tensors do not fit together");
    }
    build_blended_output(builder, "destData", build_rounded(builder, x, tensor.type), "alpha",
                         "beta");
}

static RefId scaled_operand(Builder *builder, const char *name, const char *factor) {
    return build_scaled(builder, build_argument(builder, name), setting_real(builder, factor));
}

void lower_op_tensor(Builder *builder) {
    static const RefFunction functions[] = {[API_OP_TENSOR_ADD] = REF_ADD,
                                            [API_OP_TENSOR_MUL] = REF_MUL,
                                            [API_OP_TENSOR_MIN] = REF_MIN,
                                            [API_OP_TENSOR_MAX] = REF_MAX};
    RefTensor tensor = destination(builder, "destData");
    int64_t operation = setting_integer(builder, "opDesc.op", -1);
    RefId result = scaled_operand(builder, "aData", "alpha1");
    if (operation == API_OP_TENSOR_SQRT) {
        result = build_unary(builder, REF_SQRT, result);
    } else if (operation >= 0 && operation < (int64_t)COUNT_OF(functions)) {
        result = build_binary(builder, functions[operation], result,
                              scaled_operand(builder, "biasData", "alpha2"));
    } else {
        builder_fail(builder, "cuDNN does not define the result of its operation");
    }
    build_output(builder, tensor,
                 build_blend(builder, result, 1, tensor, setting_real(builder, "beta")));
}

void lower_reduce_tensor(Builder *builder) {
    RefTensor tensor = destination(builder, "destData");
    if (setting_integer(builder, "reduceDesc.indices", 0) != API_REDUCE_TENSOR_NO_INDICES) {
        builder_note_unchecked(builder, "the indexes that the reduction writes are not compared");
    }
    RefId result = build_reduction(builder, setting_integer(builder, "reduceDesc.op", -1),
                                   build_argument(builder, "aData"), tensor.shape);
    build_blended_output(builder, "destData", result, "alpha", "beta");
}

void lower_backward_bias(Builder *builder) {
    RefTensor tensor = destination(builder, "destData");
    RefId sum =
        build_atomic_sum(builder, build_argument(builder, "srcData"), tensor.shape, tensor.type);
    build_blended_output(builder, "destData", sum, "alpha", "beta");
}

void lower_dropout(Builder *builder) {
    RefTensor tensor = destination(builder, "y|dx");
    double share = setting_real(builder, "dropoutDesc.dropout");
    RefId x = build_argument(builder, "x|dy");
    if (!(share >= 0 && share < 1)) {
        builder_fail(builder, "its dropout keeps nothing, or is not a probability");
    } else if (share > 0) {
        // The factor 1 / (1 - share) may be rounded to the tensor's type.
        double slack = 2 * ref_format(tensor.type).epsilon + 4 * FLT_EPSILON / (1 - share);
        x = build_scaled(builder, x, 1 / (1 - share));
        x = build_binary(builder, REF_WIDEN, x, build_scaled(builder, x, slack));
        builder_note_unchecked(
            builder,
            "cuDNN's random numbers decide which elements it drops, so any of them may be 0");
    }
    build_output(builder, tensor, x);
    builder->outputs.items[builder->outputs.count - 1].may_drop = share > 0;
}
