#include "replay/export/routine.h"

#include <inttypes.h>

#include "replay/plan/derive.h"

bool buffer_has_slot(const Buffer *buffer) {
    return role_is_state(buffer->role) && !buffer->is_null;
}

const char *routine_logged_failure(const Step *step, Arena *arena) {
    const char *doubt = step->recipe->ranking.function != NULL
                            ? ", from this call or one of the two other directions"
                        : function_may_probe(step->place.function)
                            ? ", though the program may only have been probing"
                            : "";
    return arena_printf(arena, "the log shows %s%s", step->logged->status, doubt);
}

const char *routine_adapting_condition(Routine *routine) {
    const Device *device = routine->step->place.thread->process->device;
    if (routine->definitions->options->strict) {
        return NULL;
    }
    return device == NULL
               ? "true"
               : arena_printf(&routine->code.arena, "differs_from(%u, %s)", routine->step->version,
                              code_string(&routine->code, device->name));
}

static bool is_sized_later(const Routine *routine, size_t index) {
    return routine->recipe->function->reissue == REISSUE_GRAPH &&
           index + 1 == routine->recipe->buffer_count;
}

void routine_place_buffers(Routine *routine) {
    Code *code = &routine->code;
    const Recipe *recipe = routine->recipe;
    Placements *placements = &routine->placements;
    uint64_t total = 0;
    placements_of_call(recipe, routine->addresses, placements);
    size_t count = placements->count -
                   (placements->count > 0 && is_sized_later(routine, placements->count - 1));
    // A block that 64 bits cannot count is refused when the program runs.
    if (!layout_place_aligned(placements->items, count, EXPORTED_ALIGNMENT, 0, &total)) {
        total = INT64_MAX;
    }
    if (total > 0) {
        code_line(code, "char *block = device_memory(0, %" PRIu64 ");", total);
    }
    for (size_t i = 0; i < count; i++) {
        const Placement *placement = &placements->items[i];
        const char *name = code_name(code, recipe->buffers[i].name);
        VECTOR_PUSH(&routine->buffers, name);
        VECTOR_PUSH(&routine->sizes, code_size(code, placement->bytes));
        if (placement->is_null) {
            code_line(code, "void *%s = NULL;", name);
            continue;
        }
        uint64_t alignment = placement->offset & (0 - placement->offset);
        code_line(code, "void *%s = block + %" PRIu64 ";%s", name, placement->offset,
                  alignment == 0 || alignment >= EXPORTED_ALIGNMENT
                      ? ""
                      : arena_printf(&code->arena, " // aligned to %" PRIu64 " byte%s, as logged",
                                     alignment, plural(alignment)));
    }
}

static const char *name_of_values(Definitions *definitions, const Fill *fill) {
    uint64_t key = hash_number(fill->keep, fill->set);
    const char *name = map_get(&definitions->values_by_masks, key);
    if (name == NULL) {
        Code *code = &definitions->values;
        name = code_name(code, (fill->keep | fill->set) == 0 ? "zeros"
                               : fill->data != NULL
                                   ? arena_printf(&code->arena, "%s_values", fill->data->name)
                                   : "positive_values");
        code_line(code, "const Values %s = {0x%016" PRIx64 ", 0x%016" PRIx64 "};", name, fill->keep,
                  fill->set);
        map_put(&definitions->values_by_masks, key, (void *)name);
    }
    return name;
}

static void fill_buffer(Routine *routine, size_t index) {
    Code *code = &routine->code;
    const Buffer *buffer = &routine->recipe->buffers[index];
    const Fill *fill = &buffer->fill;
    const char *name = routine->buffers.items[index];
    if (fill->kind == FILL_RANDOM) {
        code_line(code, "FILL(%s, %s, %s);", name, routine->sizes.items[index],
                  name_of_values(routine->definitions, fill));
    } else if (fill->kind == FILL_RAMP) {
        code_line(code, "fill_ramp(%s, %" PRIu64 ", %u, %s, %s, %s);", name,
                  buffer->bytes / fill->width, fill->width, code_size(code, fill->first),
                  code_size(code, fill->step), code_size(code, fill->modulus));
    } else {
        Text list = {0};
        for (size_t i = 0; i < buffer->bytes / sizeof *fill->list; i++) {
            text_printf(&list, "%s%" PRId32, i > 0 ? ", " : "", fill->list[i]);
        }
        code_line(code, "upload(%s, (int32_t[]){%s}, %" PRIu64 ");", name, text_string(&list),
                  buffer->bytes);
        text_free(&list);
    }
}

void routine_fill_buffers(Routine *routine) {
    const Buffer *buffers = routine->recipe->buffers;
    for (int round = 0; round < FILL_ROUNDS; round++) {
        for (size_t i = 0; i < routine->buffers.count; i++) {
            if (fill_round(&buffers[i].fill) == round && !buffers[i].is_null &&
                buffers[i].bytes > 0) {
                fill_buffer(routine, i);
            }
        }
    }
    for (size_t i = 0; i < routine->slots.count; i++) {
        if (routine->slots.items[i] != NULL && buffers[i].role != ROLE_STATE_OUT) {
            code_line(&routine->code, "restore_state(%s, %s, %s);", routine->slots.items[i],
                      routine->buffers.items[i], routine->sizes.items[i]);
        }
    }
}

void routine_make_call(Routine *routine, const char *arguments) {
    Code *code = &routine->code;
    const char *function = routine->recipe->function->name;
    const LoggedOutcome *logged = routine->step->logged;
    code_line(code, "if (abandoned) {");
    code_line(code, "return;");
    code_line(code, "}");
    if (routine->under_pressure) {
        code_line(code, "leave_free(%" PRIu64 ");", routine->definitions->options->free_memory);
    }
    code_line(code, "cudnnStatus_t status = %s(%s);", function, arguments);
    if (routine->tolerated != NULL) {
        code_line(code, "tolerate(\"%s\", status, \"%s\");", function, routine->tolerated);
    } else {
        code_line(code, "report(\"%s\", status, %s);", function,
                  code_string(code, logged->failed
                                        ? routine_logged_failure(routine->step, &code->arena)
                                        : NULL));
    }
    if (routine->under_pressure) {
        code_line(code, "free_ballast();");
    }
    for (size_t i = 0; i < routine->slots.count; i++) {
        if (routine->slots.items[i] != NULL && routine->recipe->buffers[i].role != ROLE_STATE_IN) {
            code_line(code, "keep_state(%s, %s, %s);", routine->slots.items[i],
                      routine->buffers.items[i], routine->sizes.items[i]);
        }
    }
}

// A translation takes the parameters of the call that it stands for, and gives the slots to its own
// buffers in turn.
static void write_head(Routine *routine, const Recipe *original) {
    static const char *const taken[] = {"call", "number", "handle", "block",   "status",
                                        "plan", "pack",   "needed", "ranking", "workspace"};
    Code *code = &routine->code;
    for (size_t i = 0; i < COUNT_OF(taken) - (original->function->reissue != REISSUE_GRAPH); i++) {
        code_name(code, taken[i]);
    }
    Text parameters = {0};
    VECTOR(const char *) slots = {0};
    for (size_t i = 0; i < original->buffer_count; i++) {
        if (buffer_has_slot(&original->buffers[i])) {
            VECTOR_PUSH(&slots, code_name(code, arena_printf(&code->arena, "%s_slot",
                                                             original->buffers[i].name)));
            text_printf(&parameters, ", int %s", slots.items[slots.count - 1]);
        }
    }
    code_line(code, "static void %s(unsigned long long number%s%s) {", routine->name,
              recipe_takes_handle(original) ? ", cudnnHandle_t handle" : "",
              text_string(&parameters));
    code_line(code, "begin(number);");
    size_t used = 0;
    for (size_t i = 0; i < routine->recipe->buffer_count; i++) {
        bool has_slot = buffer_has_slot(&routine->recipe->buffers[i]) && used < slots.count;
        VECTOR_PUSH(&routine->slots, has_slot ? slots.items[used++] : NULL);
    }
    for (; used < slots.count; used++) {
        code_line(code, "(void)%s;", slots.items[used]);
    }
    VECTOR_FREE(&slots);
    text_free(&parameters);
}

static void write_handle_call(Routine *routine) {
    Code *code = &routine->code;
    bool creates = routine->recipe->function->reissue == REISSUE_CREATE_HANDLE;
    code_line(code, "cudnnHandle_t handle = NULL;");
    if (!creates) {
        code_line(code, "CUDNN(cudnnCreate(&handle));");
    }
    routine_make_call(routine, creates ? "&handle" : "handle");
    if (creates) {
        code_line(code, "if (status == CUDNN_STATUS_SUCCESS) {");
        code_line(code, "CUDNN(cudnnDestroy(handle));");
        code_line(code, "}");
    }
}

static void describe(Routine *routine, const Recipe *original) {
    Code *code = &routine->code;
    const LoggedOutcome *logged = routine->step->logged;
    if (routine->recipe != original) {
        code_comment(code, "Stands in for %s, which this cuDNN lacks; %s.",
                     original->function->name, original->translation_note);
    } else if (!routine->is_logged_call) {
        code_comment(code, "Makes the state for a backward call whose forward call is not here.");
    } else if (original->operation != NULL && original->operation != &further_operations) {
        Text text = {0};
        operation_format(&text, original->operation, false);
        code_comment(code, "%s", text_string(&text));
        text_free(&text);
    }
    if (routine->is_logged_call && logged->failed) {
        code_comment(code, "Here %s%s%s", routine_logged_failure(routine->step, &code->arena),
                     logged->reason != NULL ? ": " : "",
                     logged->reason != NULL ? logged->reason : "");
    }
    for (size_t i = 0; i < routine->recipe->assumptions.count; i++) {
        code_comment(code, "Assumed: %s.", routine->recipe->assumptions.items[i]);
    }
}

static void write_version(const Routine *pattern, const Recipe *recipe, Text *text) {
    Routine routine = *pattern;
    routine.recipe = recipe;
    describe(&routine, pattern->recipe);
    write_head(&routine, pattern->recipe);
    switch (recipe->function->reissue) {
    case REISSUE_ARGUMENTS:
        routine_write_legacy_call(&routine);
        break;
    case REISSUE_GRAPH:
        routine_write_graph_call(&routine);
        break;
    case REISSUE_IF_FAILED:
        routine_write_finalize(&routine);
        break;
    default:
        write_handle_call(&routine);
    }
    code_line(&routine.code, "}");
    text_append(text, text_slice(&routine.code.text));
    code_free(&routine.code);
    VECTOR_FREE(&routine.placements);
    VECTOR_FREE(&routine.buffers);
    VECTOR_FREE(&routine.sizes);
    VECTOR_FREE(&routine.slots);
}

void routine_write(Routine *routine, Text *text) {
    const Recipe *translation = routine->recipe->translation;
    if (translation != NULL) {
        text_printf(text, "#if CUDNN_MAJOR < %d\n",
                    derive_translation_of(routine->recipe->function->name)->dropped_in);
    }
    write_version(routine, routine->recipe, text);
    if (translation != NULL) {
        text_add(text, "#else\n");
        if (translation->skip_reason != NULL || routine->definitions->options->strict) {
            text_printf(text,
                        "#define %s(number, ...) skip(number, \"%s\", \"this cuDNN lacks it\")\n",
                        routine->name, routine->recipe->function->name);
        } else {
            write_version(routine, translation, text);
        }
        text_add(text, "#endif\n");
    }
    text_add(text, "\n");
}
