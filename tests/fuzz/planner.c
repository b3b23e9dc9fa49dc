// Calls to a plan, and on to what a dry run prints.
#include "report/replay_report.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    nowhere = nowhere != NULL ? nowhere : fopen("/dev/null", "we");
    Job job = {0};
    Plan plan = {.job = &job};
    Results results = {.plan = &plan, .dry_run = true};
    job_read_bytes(&job, "fuzz", fuzz_input(data, size),
                   (JobVisitor){&plan, plan_add_call, .assembly_in_any_order = true});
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
