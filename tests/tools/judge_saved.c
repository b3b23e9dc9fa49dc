// usage: judge_saved LOG RESULTS [--text]
//
// Writes the report of a replay without a GPU. RESULTS names a safetensors file beside the log,
// whose "after" entries stand for what the calls with saved values give here. The reference runs on
// the CPU.
#include "kernels/reference/host.h"
#include "replay/actions/call_actions.h"
#include "replay/verdict/results.h"
#include "replay/verdict/saved_results.h"
#include "report/replay/replay_report.h"

enum { SCRATCH_BYTES = 64 << 20 };

// A buffer as a replay leaves it: poisoned, and with these bytes at its start.
static char *buffer_with(const Buffer *buffer, Slice bytes, Arena *arena) {
    char *memory = memset(arena_alloc(arena, buffer->bytes + 1, 1), 0xFF, buffer->bytes);
    return bytes.size > 0 ? memcpy(memory, bytes.data, bytes.size) : memory;
}

static const RefComparison *compare(const RefProgram *program, char **before, char **after,
                                    Arena *arena) {
    if (program == NULL) {
        return NULL;
    }
    RefComparison *results = ARENA_NEW(arena, RefComparison, (size_t)program->output_count);
    RefRun run = {&ref_host, .before = before, .after = after,
                  .scratch = memory_zeroed(SCRATCH_BYTES, 1), .scratch_bytes = SCRATCH_BYTES};
    if (ref_compare(program, &run, results) != REF_DONE) {
        exit(1);
    }
    free(run.scratch);
    return results;
}

static void compare_saved(const Recipe *recipe, const Action *action, const SavedFile *given,
                          Attempt *attempt) {
    Arena arena = {0};
    size_t count = recipe->buffer_count;
    char **before = ARENA_NEW(&arena, char *, count);
    char **here = ARENA_NEW(&arena, char *, count);
    char **sender = ARENA_NEW(&arena, char *, count);
    Slice *bytes = ARENA_NEW(&arena, Slice, count);
    for (size_t i = 0; i < recipe->saved->count; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        before[i] = buffer_with(buffer, recipe->saved->buffers[i].before, &arena);
        sender[i] = buffer_with(buffer, recipe->saved->buffers[i].after, &arena);
        here[i] = buffer_with(buffer, saved_file_entry(given, "after", buffer->name), &arena);
        bytes[i] = (Slice){here[i], buffer->bytes};
    }
    saved_results_judge(&(SavedResults){recipe, bytes, action->program,
                                        .here = compare(action->program, before, here, &arena),
                                        .sender = compare(action->program, before, sender, &arena),
                                        .lacks_state = action->when != WHEN_NEVER},
                        attempt);
    arena_free(&arena);
}

static void judge_steps(Results *results, const SavedFile *given) {
    PlanCursor cursor = {0};
    Actions actions = {0};
    while (plan_next(results->plan, &cursor)) {
        const Recipe *recipe = cursor.step.recipe;
        Attempt attempt = {0};
        actions.count = 0;
        if (recipe->saved != NULL) {
            ScheduledCall call = {&cursor.step, cursor.addresses.items, .recipe = recipe};
            lower_call(&results->options, &call, recipe, &actions);
        }
        for (size_t i = 0; i < actions.count; i++) {
            if (actions.items[i].kind == ACTION_COMPARE_SAVED) {
                compare_saved(recipe, &actions.items[i], given, &attempt);
            }
        }
        results_add(results, &cursor.step, &attempt);
    }
    VECTOR_FREE(&actions);
    VECTOR_FREE(&cursor.addresses);
}

int main(int count, char **words) {
    Job job = {0};
    Plan plan = {.job = &job, .recipes.on_recipe = check_plan_hook(&(ReplayOptions){0})};
    Results results = {.plan = &plan};
    Selection *everything = selection_new();
    const SavedFile *given = NULL;
    Error error;
    if (count < 3 ||
        !job_read(&job, (const char *const *)words + 1, 1, everything,
                  (JobVisitor){&plan, .on_call = plan_add_call}, &error) ||
        plan.failed ||
        !saved_files_read(&plan.saved.own, &job, job.files.items[0], words[2], &given, &error) ||
        given == NULL) {
        exit(2);
    }
    judge_steps(&results, given);
    if (count > 3) {
        replay_write_text(stdout, &results, false);
    } else {
        replay_write_json(stdout, &results, 1);
    }
    selection_free(everything);
    results_free(&results);
    plan_free(&plan);
    job_free(&job);
    return 0;
}
