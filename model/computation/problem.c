#include "model/computation/problem.h"

Problem problem_copy(const Problem *problem, Arena *arena) {
    Problem copy = *problem;
    copy.kind = arena_copy(arena, slice_of(problem->kind));
    copy.parameters = arena_copy(arena, slice_of(problem->parameters));
    copy.operands = ARENA_NEW(arena, Operand, problem->operand_count);
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Operand *operand = &problem->operands[i];
        copy.operands[i] = *operand;
        copy.operands[i].name = arena_copy(arena, slice_of(operand->name));
        copy.operands[i].shape = tensor_copy(&operand->shape, arena);
    }
    if (problem->attention != NULL) {
        AttentionSettings *attention = ARENA_NEW(arena, AttentionSettings, 1);
        *attention = *problem->attention;
        copy.attention = attention;
    }
    return copy;
}

static const char *type_name(const Tensor *tensor) {
    return tensor->type != NULL ? tensor->type->name : "unknown type";
}

const char *problem_layout(const Problem *problem) {
    if (problem->attention != NULL) {
        return problem->attention->layout;
    }
    const char *layout = NULL;
    for (size_t i = 0; i < problem->operand_count && layout == NULL; i++) {
        layout = tensor_layout(&problem->operands[i].shape);
    }
    return layout;
}

bool problem_is_half_nhwc(const Problem *problem) {
    const char *layout = problem_layout(problem);
    const DataType *type = problem->operand_count > 0 ? problem->operands[0].shape.type : NULL;
    return layout != NULL && strcmp(layout, "NHWC") == 0 && type != NULL &&
           type->id == API_DATA_HALF;
}

// The layout is said once. After that, only a type or layout that differs is said.
static void add_operands(Text *text, const Problem *problem) {
    enum { MOST_OPERANDS = 6 };
    const char *layout = problem_layout(problem);
    text_printf(text, ", %s", layout != NULL ? layout : "packed");
    for (size_t i = 0; i < problem->operand_count && i < MOST_OPERANDS; i++) {
        const Tensor *shape = &problem->operands[i].shape;
        const char *own_layout = tensor_layout(shape);
        text_printf(text, ", %s ", problem->operands[i].name);
        integers_format(text, shape->dims, "x");
        if (shape->type != problem->operands[0].shape.type) {
            text_printf(text, " %s", type_name(shape));
        }
        if (!tensor_is_packed(shape, false) && !tensor_is_packed(shape, true)) {
            text_add(text, " strides ");
            integers_format(text, shape->strides, "/");
        } else if (own_layout != NULL && layout != NULL && strcmp(own_layout, layout) != 0) {
            text_printf(text, " %s", own_layout);
        }
    }
    if (problem->operand_count > MOST_OPERANDS) {
        text_printf(text, " and %zu more", problem->operand_count - MOST_OPERANDS);
    }
}

void problem_format(Text *text, const Problem *problem) {
    text_add(text, problem->kind);
    if (problem->operand_count > 0) {
        text_printf(text, ", %s", type_name(&problem->operands[0].shape));
    }
    if (problem->operand_count > 0 && !problem->parameters_give_sizes) {
        add_operands(text, problem);
    }
    if (problem->parameters[0] != '\0') {
        text_printf(text, ", %s", problem->parameters);
    }
}
