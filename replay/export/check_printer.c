#include "replay/export/check_printer.h"

#include <inttypes.h>

#include "replay/export/reference_printer.h"

void print_poison(Routine *routine) {
    if (routine->block_bytes > 0) {
        code_line(&routine->code, "poison(block, %" PRIu64 ");", routine->block_bytes);
    }
    for (size_t i = 0; i < routine->recipe->buffer_count; i++) {
        const RoutineBuffer *buffer = &routine->buffers[i];
        if (buffer->is_resized) {
            code_line(&routine->code, "poison(%s, %s != NULL ? %s : 0);", buffer->name,
                      buffer->name, buffer->size);
        }
    }
}

static RefType scanned_type(const DataType *type) {
    switch (type->id) {
    case API_DATA_DOUBLE:
        return REF_DOUBLE;
    case API_DATA_FLOAT:
        return REF_FLOAT;
    case API_DATA_HALF:
        return REF_HALF;
    case API_DATA_BFLOAT16:
        return REF_BFLOAT16;
    case API_DATA_FP8_E4M3:
        return REF_E4M3;
    case API_DATA_FP8_E5M2:
        return REF_E5M2;
    default:
        return REF_EXACT;
    }
}

// The members of a CallBuffer that give the layout of its elements, if that is known.
static const char *layout_of(Code *code, const Tensor *tensor) {
    uint64_t elements = 0;
    if (tensor->type == NULL || tensor->type->bits % 8 != 0 || tensor->dims.count > REF_RANK ||
        !tensor_elements(tensor, &elements) || elements == 0 || elements > INT64_MAX) {
        return ".width = 0";
    }
    RefShape shape = {.rank = (int)tensor->dims.count};
    int64_t strides[REF_RANK] = {0};
    for (size_t d = 0; d < REF_RANK; d++) {
        shape.dims[d] = d < tensor->dims.count ? tensor->dims.items[d] : 1;
        strides[d] = d < tensor->dims.count ? tensor->strides.items[d] : 0;
    }
    return arena_printf(&code->arena, "%u, %s, %s, %s", (unsigned)tensor->type->bits / 8,
                        reference_type_name(scanned_type(tensor->type)),
                        shape_initialiser(code, &shape),
                        integers_initialiser(code, strides, REF_RANK));
}

static const char *use_of(Role role) {
    return role == ROLE_INPUT                           ? "USE_INPUT"
           : role == ROLE_OUTPUT || role == ROLE_UPDATE ? "USE_RESULT"
           : role == ROLE_WORKSPACE                     ? "USE_WORKSPACE"
                                                        : "USE_STATE";
}

// Defines the call's CallMemory the first time, and gives its name.
static const char *memory_of(Routine *routine) {
    Code *code = &routine->code;
    if (routine->memory != NULL) {
        return routine->memory;
    }
    const char *buffers = code_name(code, "call_buffers");
    code_line(code, "const CallBuffer %s[] = {", buffers);
    for (size_t i = 0; i < routine->recipe->buffer_count; i++) {
        const Buffer *buffer = &routine->recipe->buffers[i];
        code_line(code, "{%s, %s, %s, %s, %s},", code_string(code, buffer->name),
                  routine->buffers[i].name, routine->buffers[i].size, use_of(buffer->role),
                  layout_of(code, &buffer->shape));
    }
    code_line(code, "};");
    routine->memory = code_name(code, "memory");
    code_line(code, "const CallMemory %s = {%s, %" PRIu64 ", %zu, %s};", routine->memory,
              routine->block_bytes > 0 ? "block" : "NULL", routine->block_bytes,
              routine->recipe->buffer_count, buffers);
    return routine->memory;
}

void print_gap_poison(Routine *routine) {
    const char *memory = memory_of(routine);
    code_line(&routine->code, "if (hard_data()) {");
    code_line(&routine->code, "poison_gaps(&%s);", memory);
    code_line(&routine->code, "}");
}

void print_forward_results(Routine *routine, const Action *action) {
    const char *memory = memory_of(routine);
    const char *program =
        print_reference(&routine->code, &routine->definitions->support, action->program, "forward");
    code_line(&routine->code, "store_forward(&%s, &%s);", memory, program);
}

void print_snapshot(Routine *routine, const Action *check) {
    Code *code = &routine->code;
    const char *memory = memory_of(routine);
    const CheckPlan *plan = routine->recipe->checks;
    if (routine->unjudged != NULL) {
        code_comment(code, "Only stray writes are looked for, because %s.", routine->unjudged);
    }
    bool is_always_hard =
        (plan != NULL && plan->no_forward != NULL) || routine->recipe->saved != NULL;
    code_line(code, "Check check = {&%s, copy_to_host(&%s), .is_hard_data = %s, .is_judged = %s};",
              memory, memory,
              !check->is_hard_data ? "false"
              : is_always_hard     ? "true"
                                   : "hard_data()",
              routine->unjudged == NULL ? "true" : "false");
}

void print_check(Routine *routine, const Action *action) {
    Code *code = &routine->code;
    const Recipe *recipe = routine->recipe;
    const char *program = "NULL";
    if (action->program != NULL && action->program->output_count > 0) {
        program = arena_printf(
            &code->arena, "&%s",
            print_reference(code, &routine->definitions->support, action->program, "reference"));
        if (recipe->function->reissue == REISSUE_GRAPH) {
            code_line(code, "check.notes = engine_notes(plan);");
        }
    } else if (recipe->checks != NULL && recipe->checks->no_reference != NULL) {
        code_comment(code, "There is no reference: %s.", recipe->checks->no_reference);
    }
    if (action->may_vary || (recipe->function->flags & FUNCTION_USES_CUDA_GRAPH) != 0) {
        code_line(code, "check_results(&check, status, %s);", program);
    } else {
        code_line(code, "if (check_results(&check, status, %s)) {", program);
        code_line(code, "copy_to_device(check.memory, check.before);");
        code_line(code, "check_second_run(&check, %s(%s));", recipe->function->name,
                  routine->arguments);
        code_line(code, "}");
    }
    code_line(code, "end_check(&check);");
}
