#include "replay/export/saved_printer.h"

#include <inttypes.h>

#include "replay/export/reference_printer.h"

// Index data is small, and a long recording has many files of it, so it goes into the source.
static void print_index(Routine *routine, const char *name, const SavedBuffer *saved) {
    const NumberLayout *layout = &saved->layout;
    Text list = {0};
    for (size_t at = 0; at + layout->width <= saved->before.size; at += layout->width) {
        int64_t wide = 0;
        int32_t narrow = 0;
        memcpy(layout->type == REF_INT64 ? (void *)&wide : &narrow, saved->before.data + at,
               layout->width);
        text_separate(&list, ", ");
        text_add(&list, code_integer(&routine->code, wide + narrow));
    }
    if (list.size > 0) {
        code_line(&routine->code, "upload(%s, (int%u_t[]){%s}, %zu);", name, layout->width * 8,
                  text_string(&list), saved->before.size / layout->width * layout->width);
    }
    text_free(&list);
}

void print_saved_load(Routine *routine, const Action *action) {
    Code *code = &routine->code;
    const SavedCall *call = routine->recipe->saved;
    const SavedBuffer *saved = &call->buffers[action->buffer];
    const char *name = routine->buffers[action->buffer].name;
    if (!call->has_data) {
        print_index(routine, name, saved);
        return;
    }
    if (action->when != WHEN_NEVER) {
        code_line(code, "if (!%s) {", routine_condition(routine, action->when));
    }
    code_line(code, "load_saved(%s, %s, %zu, %" PRIu64 ", %zu);", name,
              code_string(code, call->file->name), call->file->bytes.size,
              saved_file_offset(call->file, saved->before), saved->before.size);
    if (action->when != WHEN_NEVER) {
        code_line(code, "}");
    }
}

void print_saved_comparison(Routine *routine) {
    Code *code = &routine->code;
    const Recipe *recipe = routine->recipe;
    if (recipe->saved->bad_number != NULL) {
        code_comment(code, "Among the saved inputs, %s.", recipe->saved->bad_number);
    }
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        const SavedBuffer *saved = saved_result(recipe, i);
        if (saved == NULL || recipe->buffers[i].bytes < saved->layout.width) {
            continue;
        }
        uint64_t count = saved->has_nan_count ? saved->nan_count
                                              : count_numbers(&saved->layout, saved->after).nan;
        const char *for_sender =
            saved->has_nan_count || saved->after.data != NULL
                ? arena_printf(&code->arena, "the sender's had %" PRIu64, count)
                : "the sender's was not saved";
        code_line(code, "count_nan(&check, status, %zu, %s, %s);", i,
                  reference_type_name(saved->layout.type), code_string(code, for_sender));
    }
}
