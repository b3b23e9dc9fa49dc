// A log, a zero byte, and the safetensors file that the log names: to a plan, a judgement of the
// sender's own results, and an exported program.
#include "replay/actions/check_plan.h"
#include "replay/export/program.h"
#include "replay/verdict/saved_results.h"
#include "tests/fuzz/fuzz.h"

static void judge_senders_results(const Recipe *recipe) {
    Slice *results = memory_zeroed(recipe->buffer_count, sizeof *results);
    for (size_t i = 0; i < recipe->saved->count; i++) {
        results[i] = recipe->saved->buffers[i].after;
    }
    saved_results_judge(&(SavedResults){recipe, .results = results}, &(Attempt){0});
    free(results);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    nowhere = nowhere != NULL ? nowhere : fopen("/dev/null", "we");
    Slice file = fuzz_input(data, size);
    Slice log = {0};
    slice_take_piece(&file, '\0', &log);
    const ExportOptions options = {.replay.values.scale = 1, .all_calls = true};
    Job job = {0};
    VECTOR_PUSH(&job.files, "fuzz");
    Plan plan = {.job = &job, .recipes.on_recipe = check_plan_hook(&options.replay)};
    Stream *stream = stream_of_bytes(file);
    if (saved_files_add(&plan.saved.own, "fuzz", "values-1.safetensors", stream, &(Error){""})) {
        job_read_bytes(&job, "fuzz", log, (JobVisitor){&plan, .on_call = plan_add_call});
        plan_finish(&plan);
        for (size_t i = 0; i < plan.recipes.all.count && !plan.failed; i++) {
            if (recipe_has_saved_data(plan.recipes.all.items[i])) {
                judge_senders_results(plan.recipes.all.items[i]);
            }
        }
        program_write(nowhere, &plan, &options, NULL, &(uint64_t){0});
    }
    stream_close(stream);
    plan_free(&plan);
    job_free(&job);
    return 0;
}
