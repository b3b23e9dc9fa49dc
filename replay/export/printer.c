#include "replay/export/printer.h"

#include <inttypes.h>

#include "replay/export/check_printer.h"
#include "replay/export/generators.h"
#include "replay/export/graph_routine.h"
#include "replay/export/legacy_routine.h"
#include "replay/export/saved_printer.h"
#include "replay/plan/overlap.h"

static void prepare_create(Routine *routine, When other_engine) {
    (void)other_engine;
    routine->arguments = "handle";
}

static void finish_create(Routine *routine) {
    code_line(&routine->code, "*handle = status == CUDNN_STATUS_SUCCESS ? *handle : NULL;");
}

static void prepare_destroy(Routine *routine, When other_engine) {
    (void)other_engine;
    code_line(&routine->code, "if (*handle == NULL) {");
    code_line(&routine->code, "CUDNN(cudnnCreate(handle));");
    code_line(&routine->code, "}");
    routine->arguments = "*handle";
}

static void finish_destroy(Routine *routine) {
    code_line(&routine->code, "*handle = NULL;");
}

static const RoutineKind *kind_of(const Recipe *recipe) {
    static const RoutineKind create_routine = {prepare_create, .finish = finish_create};
    static const RoutineKind destroy_routine = {prepare_destroy, .finish = finish_destroy};
    switch (recipe->function->reissue) {
    case REISSUE_GRAPH:
        return &graph_routine;
    case REISSUE_IF_FAILED:
        return &finalize_routine;
    case REISSUE_CREATE_HANDLE:
        return &create_routine;
    case REISSUE_DESTROY_HANDLE:
        return &destroy_routine;
    default:
        return &legacy_routine;
    }
}

bool routine_takes_shifts(const Recipe *recipe) {
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        if (!recipe->buffers[i].is_null) {
            return true;
        }
    }
    return false;
}

// The arguments of the call may name these sizes, so they are declared first.
static void declare_sizes(Routine *routine, const Actions *actions) {
    Code *code = &routine->code;
    for (const Action *action = actions->items; action < actions->items + actions->count;
         action++) {
        if (action->kind == ACTION_GROW || action->kind == ACTION_SIZE_WORKSPACE) {
            RoutineBuffer *buffer = &routine->buffers[action->buffer];
            const char *name =
                code_name(code, arena_printf(&code->arena, "%s_bytes", buffer->name));
            code_line(code, "size_t %s = %s;", name, buffer->size);
            *buffer = (RoutineBuffer){buffer->name, name, .is_resized = true};
        }
    }
}

static void print_growth(Routine *routine, size_t buffer, When when, bool is_adaptation) {
    Code *code = &routine->code;
    const RoutineKind *kind = kind_of(routine->recipe);
    if (when == WHEN_NEVER || kind->needed_bytes == NULL) {
        return;
    }
    const char *needed = kind->needed_bytes(routine, buffer);
    if (when == WHEN_ALWAYS) {
        code_line(code, "if (!abandoned) {");
    } else {
        code_line(code, "if (!abandoned && %s) {", routine_condition(routine, when));
    }
    code_line(code, "grow(&%s, %s, %s);", routine->buffers[buffer].size, needed,
              is_adaptation ? "true" : "false");
    code_line(code, "}");
}

// The shifts are in the order of the logged call's buffers, also for its translation.
static const char *offset_of(Routine *routine, const Buffer *buffer, uint64_t offset) {
    const Recipe *logged = routine->call->recipe;
    for (size_t i = 0; buffer->address != ADDRESS_NOT_LOGGED && i < logged->buffer_count; i++) {
        if (logged->buffers[i].address == buffer->address) {
            return arena_printf(&routine->code.arena, "%" PRIu64 " + shift[%zu]", offset, i);
        }
    }
    return code_size(&routine->code, offset);
}

static void print_buffer(Routine *routine, size_t index, uint64_t offset, int *own_blocks) {
    Code *code = &routine->code;
    const Buffer *buffer = &routine->recipe->buffers[index];
    const RoutineBuffer *named = &routine->buffers[index];
    const char *at = buffer->is_null ? "0" : offset_of(routine, buffer, offset);
    const char *pointer = buffer->is_null ? "NULL" : arena_printf(&code->arena, "block + %s", at);
    if (named->is_resized) {
        pointer =
            arena_printf(&code->arena, "%s > %s ? own_block(%d, %s, %s) : %s", named->size,
                         code_size(code, buffer->bytes), ++*own_blocks, named->size, at, pointer);
    }
    uint64_t alignment = buffer->is_null ? 0 : offset & (0 - offset);
    code_line(code, "void *%s = %s;%s", named->name, pointer,
              alignment == 0 || alignment >= ROUTINE_ALIGNMENT
                  ? ""
                  : arena_printf(&code->arena, " // aligned to %" PRIu64 " byte%s, as logged",
                                 alignment, plural(alignment)));
}

// The layout is that of the routine's first call, with gaps that leave room for any shift.
static void print_placement(Routine *routine) {
    const uint64_t gap = LAYOUT_ALIGNMENT;
    Placements placements = {0};
    uint64_t total = 0;
    placements_of_call(routine->recipe, routine->call->addresses, &placements);
    // A block that 64 bits cannot count is refused when the program runs.
    bool fits =
        layout_place_aligned(placements.items, placements.count, LAYOUT_ALIGNMENT, gap, &total);
    if (routine_takes_shifts(routine->recipe)) {
        routine->block_bytes = fits ? total - gap : INT64_MAX;
        code_line(&routine->code, "char *block = device_memory(0, %" PRIu64 ");",
                  routine->block_bytes);
    }
    routine->unjudged = fits ? why_results_are_unjudged(routine->recipe, &placements) : NULL;
    int own_blocks = 0;
    for (size_t i = 0; i < placements.count; i++) {
        print_buffer(routine, i, fits ? placements.items[i].offset - gap : 0, &own_blocks);
    }
    VECTOR_FREE(&placements);
}

static void print_fill(Routine *routine, const Action *action) {
    Code *code = &routine->code;
    const RoutineBuffer *buffer = &routine->buffers[action->buffer];
    if (action->generator.kind == GENERATE_PATTERN) {
        code_line(code, "fill_pattern(%s, %s, (Pattern)%s, 0x%08" PRIx64 ");", buffer->name,
                  buffer->size, pattern_initialiser(code, action->generator.pattern), action->seed);
        return;
    }
    code_line(code, "fill(%s, %s, %s, 0x%08" PRIx64 ");", buffer->name, buffer->size,
              definitions_generator(routine->definitions, code, &action->generator,
                                    &routine->recipe->buffers[action->buffer].fill),
              action->seed);
}

static void print_upload(Routine *routine, size_t index) {
    const Buffer *buffer = &routine->recipe->buffers[index];
    Text list = {0};
    for (size_t i = 0; i < buffer->bytes / sizeof *buffer->fill.list; i++) {
        text_printf(&list, "%s%" PRId32, i > 0 ? ", " : "", buffer->fill.list[i]);
    }
    code_line(&routine->code, "upload(%s, (int32_t[]){%s}, %" PRIu64 ");",
              routine->buffers[index].name, text_string(&list), buffer->bytes);
    text_free(&list);
}

static void print_binding(Routine *routine) {
    const RoutineKind *kind = kind_of(routine->recipe);
    if (kind->bind != NULL) {
        kind->bind(routine);
    }
    code_line(&routine->code, "if (abandoned) {");
    code_line(&routine->code, "return;");
    code_line(&routine->code, "}");
}

static void print_report(Routine *routine) {
    Code *code = &routine->code;
    const Step *step = routine->call->step;
    const char *function = routine->recipe->function->name;
    if (routine->tolerated != NULL) {
        code_line(code, "tolerate(\"%s\", status, \"%s\");", function, routine->tolerated);
        return;
    }
    const char *logged = step->logged->failed ? routine_logged_failure(step, &code->arena) : NULL;
    code_line(code, "report(\"%s\", status, %s);", function, code_string(code, logged));
}

static void print_action(Routine *routine, const Action *action) {
    Code *code = &routine->code;
    const Recipe *recipe = routine->recipe;
    const RoutineBuffer *buffer = &routine->buffers[action->buffer];
    switch (action->kind) {
    case ACTION_PREPARE:
        kind_of(recipe)->prepare(routine, action->when);
        break;
    case ACTION_GROW:
        print_growth(routine, action->buffer, action->when, action->is_adaptation);
        break;
    case ACTION_SIZE_WORKSPACE: {
        bool was_null = recipe->buffers[action->buffer].is_null;
        print_growth(routine, action->buffer, was_null ? action->when : WHEN_ALWAYS, was_null);
        break;
    }
    case ACTION_PLACE:
        print_placement(routine);
        break;
    case ACTION_FILL:
        print_fill(routine, action);
        break;
    case ACTION_UPLOAD:
        print_upload(routine, action->buffer);
        break;
    case ACTION_RESTORE_STATE:
        code_line(code, "restore_state(slot_%zu, %s, %s);", action->state, buffer->name,
                  buffer->size);
        break;
    case ACTION_LOAD_SAVED:
        print_saved_load(routine, action);
        break;
    case ACTION_COMPARE_SAVED:
        print_saved_comparison(routine);
        break;
    case ACTION_BIND:
        print_binding(routine);
        break;
    case ACTION_APPLY_PRESSURE:
        code_line(code, "apply_pressure(%" PRIu64 ");", routine->definitions->options->free_memory);
        break;
    case ACTION_CALL:
        code_line(code, "cudnnStatus_t status = %s(%s);", recipe->function->name,
                  routine->arguments);
        break;
    case ACTION_LAUNCH_GRAPH:
        code_line(code, "launch_graph(status, graph, %s);",
                  recipe_takes_handle(recipe) ? "handle_stream" : "NULL");
        break;
    case ACTION_REPORT:
        print_report(routine);
        break;
    case ACTION_KEEP_STATE:
        code_line(code, "keep_state(status, slot_%zu, %s, %s);", action->state, buffer->name,
                  buffer->size);
        break;
    case ACTION_POISON:
        print_poison(routine);
        break;
    case ACTION_POISON_GAPS:
        print_gap_poison(routine);
        break;
    case ACTION_STORE_FORWARD:
        print_forward_results(routine, action);
        break;
    case ACTION_SNAPSHOT: {
        const Action *check = action;
        while (check->kind != ACTION_CHECK) {
            check++;
        }
        print_snapshot(routine, check);
        break;
    }
    case ACTION_CHECK:
        print_check(routine, action);
        break;
    case ACTION_REPEAT:
    case ACTION_TIME:
        break; // export does not take the options that give these
    }
}

static bool is_fill(const Action *action) {
    return action->kind == ACTION_FILL || action->kind == ACTION_UPLOAD;
}

static void print_fills(Routine *routine, const Actions *actions) {
    for (size_t i = 0; i < actions->count; i++) {
        if (is_fill(&actions->items[i])) {
            print_action(routine, &actions->items[i]);
        }
    }
}

// The program also holds the mild data, so that its user can see that the failure needs the hard.
static void print_both_fills(Routine *routine, const Actions *hard) {
    Code *code = &routine->code;
    ScheduledCall mild_call = *routine->call;
    Actions mild = {0};
    mild_call.data = DATA_MILD;
    lower_call(routine->definitions->options, &mild_call, routine->recipe, &mild);
    code_line(code, "if (hard_data()) {");
    print_fills(routine, hard);
    code_line(code, "} else {");
    print_fills(routine, &mild);
    code_line(code, "}");
    VECTOR_FREE(&mild);
}

// A call's fills follow each other, and never come first.
static void print_actions(Routine *routine, const Actions *actions) {
    for (size_t i = 0; i < actions->count; i++) {
        const Action *action = &actions->items[i];
        if (routine->call->data == DATA_MILD || !is_fill(action)) {
            print_action(routine, action);
        } else if (!is_fill(action - 1)) {
            print_both_fills(routine, actions);
        }
    }
}

// A translation takes the parameters of the call that it stands for. A routine may not use them
// all.
static void print_head(Routine *routine) {
    Code *code = &routine->code;
    const ScheduledCall *call = routine->call;
    bool takes_shifts = routine_takes_shifts(call->recipe);
    Text slots = {0};
    for (size_t i = 0; i < call->state.count; i++) {
        text_printf(&slots, ", int %s UNUSED",
                    code_name(code, arena_printf(&code->arena, "slot_%zu", i)));
    }
    code_line(code, "static void %s(unsigned long long number%s%s%s) {", routine->name,
              recipe_takes_handle(call->recipe) ? ", cudnnHandle_t handle"
              : call->handle != NO_SLOT         ? ", cudnnHandle_t *handle"
                                                : "",
              takes_shifts ? ", const int *shift UNUSED" : "", text_string(&slots));
    code_line(code, "begin(number);");
    if (routine->recipe != call->recipe && call->purpose == PURPOSE_LOGGED) {
        code_line(code, "adapted(\"this cuDNN has no %s\");", call->recipe->function->name);
    }
    text_free(&slots);
}

static void print_description(Routine *routine) {
    Code *code = &routine->code;
    const ScheduledCall *call = routine->call;
    const Recipe *original = call->recipe;
    const LoggedOutcome *logged = call->step->logged;
    if (routine->recipe != original) {
        code_comment(code, "Stands in for %s, which this cuDNN lacks; %s.",
                     original->function->name, original->translation_note);
    } else if (call->purpose == PURPOSE_FORWARD) {
        code_comment(code, "Makes the state for a backward call whose forward call is not here.");
    } else if (original->operation != NULL) {
        Text text = {0};
        operation_format(&text, original->operation, false);
        code_comment(code, "%s", text_string(&text));
        text_free(&text);
    }
    if (call->purpose == PURPOSE_LOGGED && logged->failed) {
        code_comment(code, "Here %s%s%s", routine_logged_failure(call->step, &code->arena),
                     logged->reason != NULL ? ": " : "",
                     logged->reason != NULL ? logged->reason : "");
    }
    for (size_t i = 0; i < routine->recipe->assumptions.count; i++) {
        code_comment(code, "Assumed: %s.", routine->recipe->assumptions.items[i]);
    }
}

static void print_version(const Routine *pattern, const Recipe *recipe, Text *text) {
    Routine routine = *pattern;
    Actions actions = {0};
    routine.recipe = recipe;
    lower_call(routine.definitions->options, routine.call, recipe, &actions);
    print_description(&routine);
    print_head(&routine);
    routine_name_buffers(&routine);
    declare_sizes(&routine, &actions);
    print_actions(&routine, &actions);
    if (kind_of(recipe)->finish != NULL) {
        kind_of(recipe)->finish(&routine);
    }
    code_line(&routine.code, "}");
    text_append(text, text_slice(&routine.code.text));
    code_free(&routine.code);
    VECTOR_FREE(&actions);
}

// Which cuDNN the program is built with decides between a function and its translation.
void print_routine(const Routine *routine) {
    const Recipe *recipe = routine->call->recipe;
    const Recipe *translation = recipe->translation;
    Text text = {0};
    if (translation != NULL) {
        text_printf(&text, "#if CUDNN_MAJOR < %d\n", recipe->function->successor.dropped_in);
    }
    print_version(routine, recipe, &text);
    if (translation != NULL) {
        text_add(&text, "#else\n");
        if (translation->skip_reason != NULL || routine->definitions->options->strict) {
            text_printf(&text,
                        "#define %s(number, ...) skip(number, \"%s\", \"this cuDNN lacks it\")\n",
                        routine->name, recipe->function->name);
        } else {
            print_version(routine, translation, &text);
        }
        text_add(&text, "#endif\n");
    }
    text_add(&text, "\n");
    definitions_add(routine->definitions, text_slice(&text));
    text_free(&text);
}
