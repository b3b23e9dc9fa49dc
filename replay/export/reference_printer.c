#include "replay/export/reference_printer.h"

#include <inttypes.h>
#include <math.h>

const char *reference_type_name(RefType type) {
#define NAME(type) [type] = #type
    static const char *const names[] = {
        NAME(REF_EXACT), NAME(REF_DOUBLE),   NAME(REF_FLOAT), NAME(REF_TF32),   NAME(REF_FP8_SUM),
        NAME(REF_HALF),  NAME(REF_BFLOAT16), NAME(REF_E4M3),  NAME(REF_E5M2),   NAME(REF_E2M1),
        NAME(REF_E8M0),  NAME(REF_INT64),    NAME(REF_INT32), NAME(REF_UINT32), NAME(REF_INT8),
        NAME(REF_UINT8), NAME(REF_INT4),     NAME(REF_UINT4), NAME(REF_BIT)};
#undef NAME
    _Static_assert(COUNT_OF(names) == 19, "every type has a name");
    return names[type];
}

static const char *operation_name(RefOperation operation) {
#define NAME(NAME, name) "REF_" #NAME,
    static const char *const names[] = {"REF_NOTHING", "REF_BUFFER", "REF_CONSTANT",
                                        REF_OPERATIONS(NAME)};
#undef NAME
    return names[operation];
}

const char *integers_initialiser(Code *code, const int64_t *items, size_t count) {
    while (count > 1 && items[count - 1] == 0) {
        count--;
    }
    const char *list = code_integer(code, items[0]);
    for (size_t i = 1; i < count; i++) {
        list = arena_printf(&code->arena, "%s, %s", list, code_integer(code, items[i]));
    }
    return arena_printf(&code->arena, "{%s}", list);
}

const char *shape_initialiser(Code *code, const RefShape *shape) {
    return arena_printf(&code->arena, "{%d, %s}", shape->rank,
                        integers_initialiser(code, shape->dims, REF_RANK));
}

static void print_tensor(Code *code, const RefTensor *tensor) {
    code_line(code, "{%d, %s, %s, %s, %s, %d, %d, %s, %d},", tensor->buffer,
              reference_type_name(tensor->type), shape_initialiser(code, &tensor->shape),
              integers_initialiser(code, tensor->strides, REF_RANK),
              code_integer(code, tensor->capacity), tensor->lanes, tensor->lane_axis,
              code_integer(code, tensor->ragged_unit), tensor->ragged_offsets);
}

static void print_value(Code *code, const RefValue *value, int index) {
    int64_t inputs[REF_INPUTS];
    for (size_t i = 0; i < REF_INPUTS; i++) {
        inputs[i] = value->inputs[i];
    }
    size_t real_count = REF_REALS;
    while (real_count > 1 && value->reals[real_count - 1] == 0 &&
           !signbit(value->reals[real_count - 1])) {
        real_count--;
    }
    const char *reals = code_real(code, value->reals[0], false);
    for (size_t i = 1; i < real_count; i++) {
        reals =
            arena_printf(&code->arena, "%s, %s", reals, code_real(code, value->reals[i], false));
    }
    code_line(code, "[%d] = {%s, %s, %s, %s, %s, {%s}},", index, operation_name(value->operation),
              shape_initialiser(code, &value->shape), reference_type_name(value->type),
              integers_initialiser(code, inputs, REF_INPUTS),
              integers_initialiser(code, value->integers, REF_INTEGERS), reals);
}

const char *print_reference(Code *code, Support *support, const RefProgram *program,
                            const char *wish) {
    const char *name = code_name(code, wish);
    code_line(code, "static const RefTensor %s_tensors[] = {", name);
    for (int i = 0; i < program->tensor_count; i++) {
        print_tensor(code, &program->tensors[i]);
    }
    code_line(code, "};");
    code_line(code, "static const RefValue %s_values[] = {", name);
    for (int i = 0; i < program->value_count; i++) {
        print_value(code, &program->values[i], i);
        support->operations |= (uint64_t)1 << program->values[i].operation;
    }
    code_line(code, "};");
    code_line(code, "static const RefOutput %s_outputs[] = {", name);
    for (int i = 0; i < program->output_count; i++) {
        const RefOutput *output = &program->outputs[i];
        code_line(code, "{%d, %d, %s, %s},", output->value, output->tensor,
                  output->may_drop ? "true" : "false", code_real(code, output->fallback, false));
    }
    code_line(code, "};");
    code_line(code,
              "static const RefProgram %s = {%s_tensors, %s_values, %s_outputs, %d, %d, %d, %s, "
              "%s, false};",
              name, name, name, name, program->tensor_count, program->value_count,
              program->output_count, program->may_transform ? "true" : "false",
              program->is_unfused ? "true" : "false");
    return name;
}
