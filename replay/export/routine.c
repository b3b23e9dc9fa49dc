#include "replay/export/routine.h"

#include <ctype.h>

const char *routine_logged_failure(const Step *step, Arena *arena) {
    const char *doubt = step->recipe->is_alternative
                            ? ", from this call or one of the two other directions"
                        : function_may_probe(step->place.function)
                            ? ", though the program may only have been checking for support"
                            : "";
    return arena_printf(arena, "the %s shows %s%s", step->recipe->from_message ? "message" : "log",
                        status_in_words(step->logged->status), doubt);
}

const char *routine_condition(Routine *routine, When when) {
    const Step *step = routine->call->step;
    if (when != WHEN_ON_OTHER_MACHINE) {
        return when == WHEN_ALWAYS ? "true" : "false";
    }
    return arena_printf(&routine->code.arena, "differs_from(%u, %s)", step->version,
                        code_string(&routine->code, step->place.thread->process->device->name));
}

// Whether a variable could not have this name, or would hide something that routines use.
static bool is_reserved(Slice name) {
    static const char words[] =
        "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|"
        "inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|"
        "union|unsigned|void|volatile|while|bool|true|false|asm|typeof|linux|unix|errno|stdin|"
        "stdout|stderr|Descriptor|Generator|abandoned|adapted|begin|block|call|create|fill|graph|"
        "grow|handle|needed|number|pack|plan|ranking|report|set|shift|status|step|tolerate|trying|"
        "upload|check_cuda|check_cudnn|device_memory|own_block|keep_state|restore_state|"
        "apply_pressure|launch_graph|handle_stream|differs_from|workspace_size|spare_handle|"
        "fill_pattern|Pattern|check|Check|poison|poison_gaps|hard_data|store_forward|copy_to_host|"
        "copy_to_device|check_results|check_second_run|end_check|CallBuffer|CallMemory|stream_at|"
        "load_saved|count_nan|random_states|random_state_bytes|CxxVector|vector_of";
    bool looks_like_macro = name.size > 2;
    for (size_t i = 0; i < name.size; i++) {
        looks_like_macro &= !islower((unsigned char)name.data[i]);
    }
    return name.size == 0 || !isalpha((unsigned char)name.data[0]) || looks_like_macro ||
           slice_is_any(name, words) || slice_starts_with(name, "cud") ||
           slice_ends_with(name, "_t") || slice_ends_with(name, "_values");
}

void routine_name_buffers(Routine *routine) {
    Code *code = &routine->code;
    routine->buffers = ARENA_NEW(&code->arena, RoutineBuffer, routine->recipe->buffer_count);
    for (size_t i = 0; i < routine->recipe->buffer_count; i++) {
        const Buffer *buffer = &routine->recipe->buffers[i];
        const char *name = code_identifier(code, buffer->name);
        if (is_reserved(slice_of(name))) {
            name = arena_printf(&code->arena, "buffer_%s", name);
        }
        routine->buffers[i] =
            (RoutineBuffer){code_name(code, name), .size = code_size(code, buffer->bytes)};
    }
}
