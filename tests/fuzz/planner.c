// Calls to a plan, and on to what a dry run, export, dump --raw and --shapes make of them.
#include "analysis/flow/excerpt.h"
#include "replay/export/program.h"
#include "replay/pytorch/script_text.h"
#include "replay/search/reshape.h"
#include "replay/search/shape_rules.h"
#include "report/replay/replay_report.h"
#include "tests/fuzz/fuzz.h"

static Excerpt excerpt;
static PythonScript script;

static bool plan_and_translate(void *plan, const Call *call) {
    if (!plan_add_call(plan, call)) {
        return false;
    }
    python_script_add_call(&script, call);
    return true;
}

static void cut_and_shrink(void *plan, const Call *call) {
    Catalog *catalog = &((Plan *)plan)->job->catalog;
    excerpt_add(&excerpt, call);
    python_script_observe_call(&script, call);
    Shapes shapes = {0};
    Arena arena = {0};
    if (shapes_read(&catalog_computation(catalog, call)->values, &shapes, &(Error){""})) {
        shapes.axes.items[shapes.free.items[call->text.size % shapes.free.count]].size /= 2;
        if (shapes_are_consistent(&shapes)) {
            Call resized = *call;
            resized.given = reshape_values(&shapes, &catalog->addresses, &arena);
            computation_decode(&resized, &catalog->addresses, false, &arena);
        }
    }
    arena_free(&arena);
    shapes_free(&shapes);
}

static void write_excerpt(FILE *out) {
    LogWriter writer = {.out = out};
    Text text = {0};
    excerpt_finish(&excerpt);
    for (size_t i = 0; i < excerpt.calls.count && excerpt_read_text(&excerpt, i, &text); i++) {
        log_writer_add(&writer, &excerpt.calls.items[i].tag, text_slice(&text));
    }
    text_free(&text);
    log_writer_free(&writer);
    selection_free(excerpt.selection);
    excerpt_free(&excerpt);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    nowhere = nowhere != NULL ? nowhere : fopen("/dev/null", "we");
    Job job = {0};
    VECTOR_PUSH(&job.files, "fuzz");
    excerpt = (Excerpt){&job, .selection = selection_new()};
    Plan plan = {.job = &job};
    Results results = {.plan = &plan, .dry_run = true};
    script = (PythonScript){&plan, &(ReplayOptions){.values.scale = 1}, .all_calls = true};
    job_read_bytes(
        &job, "fuzz", fuzz_input(data, size),
        (JobVisitor){&plan, plan_and_translate, true, cut_and_shrink, .keeps_raw = true});
    if (python_script_finish(&script, &(Error){""})) {
        python_script_write(nowhere, &script);
    }
    python_script_free(&script);
    plan_finish(&plan);
    write_excerpt(nowhere);
    program_write(nowhere, &plan, &(ExportOptions){.replay.values.scale = 1, .all_calls = true},
                  NULL, &(uint64_t){0});
    PlanCursor cursor = {0};
    while (plan_next(&plan, &cursor)) {
        results_add(&results, &cursor.step, NULL);
    }
    replay_write_text(nowhere, &results, true);
    replay_write_json(nowhere, &results, 1);
    VECTOR_FREE(&cursor.addresses);
    results_free(&results);
    plan_free(&plan);
    job_free(&job);
    return 0;
}
