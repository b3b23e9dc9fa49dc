// Bytes to calls, and on to everything that summary and dump print.
#include "report/dump.h"
#include "report/summary_report.h"
#include "tests/fuzz/fuzz.h"

static FILE *nowhere;
static JobVisitor summarising;

static bool visit(void *summary, const Call *call) {
    Arena scratch = {0};
    dump_text(nowhere, call, false, &scratch);
    dump_json(nowhere, call, &scratch);
    arena_free(&scratch);
    return summarising.on_call(summary, call);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    nowhere = nowhere != NULL ? nowhere : fopen("/dev/null", "we");
    Job job = {0};
    Summary summary;
    JobVisitor visitor = summarising = summary_begin(&summary, &job);
    visitor.on_call = visit;
    visitor.assembly_in_any_order = size % 2;
    job_read_bytes(&job, "fuzz", fuzz_input(data, size), visitor);
    summary_finish(&summary);
    summary_write_text(nowhere, &summary, true);
    summary_write_json(nowhere, &summary);
    summary_free(&summary);
    job_free(&job);
    return 0;
}
