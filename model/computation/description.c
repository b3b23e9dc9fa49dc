#include "model/computation/description.h"

#include <inttypes.h>

void description_add_operand(Description *description, Slice name, Tensor shape) {
    Operand operand = {arena_copy(description->arena, name), shape,
                       .is_filter = slice_is_any(name, "w|dw")};
    VECTOR_PUSH(&description->operands, operand);
}

void description_add_tensor(Description *description, Slice name, const GraphTensor *tensor) {
    description_add_operand(description, name, tensor->shape);
    Operand *added = &description->operands.items[description->operands.count - 1];
    added->has_uid = true;
    added->uid = tensor->uid;
}

void description_add(Description *description, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_separate(&description->parameters, ", ");
    text_vprintf(&description->parameters, format, arguments);
    va_end(arguments);
}

static void add_unless_all(Description *description, const char *name, Integers values,
                           int64_t usual) {
    if (!integers_all_are(values, usual)) {
        description_add(description, "%s ", name);
        integers_format(&description->parameters, values, "x");
    }
}

void description_add_convolution_parameters(Description *description,
                                            const Convolution *convolution) {
    add_unless_all(description, "pad", convolution->lower_pad, 0);
    if (!integers_same(convolution->lower_pad, convolution->upper_pad)) {
        add_unless_all(description, "upper pad", convolution->upper_pad, -1);
    }
    add_unless_all(description, "stride", convolution->stride, 1);
    add_unless_all(description, "dilation", convolution->dilation, 1);
    int64_t groups = convolution_groups_by_channels(convolution);
    if (groups > 1) {
        description_add(description, "groups %" PRId64, groups);
    }
    if (convolution->mode != API_CROSS_CORRELATION) {
        description_add(description, "flipped filter");
    }
    if (convolution->compute_type != API_DATA_FLOAT) {
        const DataType *type = api_data_type(convolution->compute_type);
        description_add(description, "compute %s", type != NULL ? type->name : "unknown");
    }
    if (convolution->alpha != 1) {
        description_add(description, "alpha %g", convolution->alpha);
    }
    if (convolution->beta != 0) {
        description_add(description, "beta %g", convolution->beta);
    }
    description->problem.multiplies = true;
    description->problem.is_grouped = groups > 1;
    description->problem.is_strided = !integers_all_are(convolution->stride, 1);
    description->problem.is_dilated = !integers_all_are(convolution->dilation, 1);
    description->problem.computes_in_half = convolution->compute_type == API_DATA_HALF;
}

void description_add_convolution(Description *description, const Convolution *convolution) {
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        Slice name = slice_of(convolution->names[i]);
        if (convolution->in_graph[i] != NULL) {
            description_add_tensor(description, name, convolution->in_graph[i]);
        } else {
            description_add_operand(description, name, convolution->tensors[i]);
        }
    }
    description_add_convolution_parameters(description, convolution);
    if (convolution->has_bias) {
        const char *mode =
            api_enumerator(slice_of("cudnnActivationMode_t"), convolution->activation);
        Slice name = slice_without_prefix(slice_of(mode != NULL ? mode : "unknown activation"),
                                          "CUDNN_ACTIVATION_");
        description_add_operand(description, slice_of("z"), convolution->z);
        description_add_operand(description, slice_of("bias"), convolution->bias);
        description_add(description, "%g z + bias, %s", convolution->z_factor,
                        arena_lowercase(description->arena, name));
    }
}

Problem description_finish(Description *description, const char *kind) {
    Problem problem = description->problem;
    problem.kind = kind;
    problem.is_readable = true;
    problem.is_backward = strcasestr(kind, "backward") != NULL;
    problem.parameters = arena_copy(description->arena, text_slice(&description->parameters));
    problem.operand_count = description->operands.count;
    problem.operands = ARENA_NEW(description->arena, Operand, problem.operand_count);
    for (size_t i = 0; i < problem.operand_count; i++) {
        problem.operands[i] = description->operands.items[i];
    }
    VECTOR_FREE(&description->operands);
    text_free(&description->parameters);
    return problem;
}
