// Bytes to calls, and on to everything that summary and dump print.
#include "report/dump.h"
#include "report/summary_report.h"
#include "tests/fuzz/fuzz.h"

static FILE *nowhere;

static bool visit(void *summary, const Call *call) {
    Arena scratch = {0};
    dump_text(nowhere, call, false, &scratch);
    dump_json(nowhere, call, &scratch);
    arena_free(&scratch);
    return summary_add_call(summary, call);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    nowhere = nowhere != NULL ? nowhere : fopen("/dev/null", "we");
    Job job = {0};
    Summary summary = {.job = &job};
    job_read_bytes(&job, "fuzz", fuzz_input(data, size),
                   (JobVisitor){&summary, visit, .assembly_in_any_order = size % 2});
    summary_finish(&summary);
    summary_write_text(nowhere, &summary, true);
    summary_write_json(nowhere, &summary);
    summary_free(&summary);
    job_free(&job);
    return 0;
}
