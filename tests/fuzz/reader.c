// Bytes to calls, and on to everything that summary, dump and export print.
#include "report/calls/dot.h"
#include "report/calls/dump.h"
#include "report/calls/explained_calls.h"
#include "report/calls/trace.h"
#include "report/page/ticket.h"
#include "report/summary/summary_report.h"
#include "tests/fuzz/fuzz.h"

static FILE *nowhere;
static JobVisitor summarising;
static struct {
    CallGraph graph;
    Trace trace;
    ExplainedCalls explained;
} exports;

static bool visit(void *summary, const Call *call) {
    Arena scratch = {0};
    dump_text(nowhere, call, false, &scratch);
    dump_json(nowhere, call, &scratch);
    arena_free(&scratch);
    explained_calls_observe(&exports.explained, call);
    explained_calls_add(&exports.explained, call);
    call_graph_add(&exports.graph, call, &exports.trace.job->catalog);
    trace_add(&exports.trace, call);
    return summarising.on_call(summary, call);
}

static void write_page(const uint8_t *data, size_t size) {
    Job job = {0};
    VECTOR_PUSH(&job.files, "fuzz");
    Ticket *ticket = ticket_new(&job, NULL, "fuzz");
    job_read_bytes(&job, "fuzz", fuzz_input(data, size), ticket_visitor(ticket));
    ticket_write(nowhere, ticket, NULL, 0, false);
    ticket_free(ticket);
    job_free(&job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    nowhere = nowhere != NULL ? nowhere : fopen("/dev/null", "we");
    Job job = {0};
    VECTOR_PUSH(&job.files, "fuzz");
    memset(&exports, 0, sizeof exports);
    exports.trace = (Trace){.out = nowhere, .job = &job};
    exports.explained = (ExplainedCalls){&job, .form = (ExplainedForm)(size % 3)};
    Summary summary;
    JobVisitor visitor = summarising = summary_begin(&summary, &job);
    visitor.on_call = visit;
    visitor.assembly_in_any_order = size % 2;
    job_read_bytes(&job, "fuzz", fuzz_input(data, size), visitor);
    summary_finish(&summary);
    summary_write_text(nowhere, &summary, size / 2 % 2);
    summary_write_json(nowhere, &summary);
    summary_write_csv(nowhere, &summary);
    dot_write(nowhere, &exports.graph, &summary);
    explained_calls_write(nowhere, &exports.explained, &(Error){""});
    explained_calls_free(&exports.explained);
    trace_finish(&exports.trace);
    trace_free(&exports.trace);
    call_graph_free(&exports.graph);
    summary_free(&summary);
    job_free(&job);
    write_page(data, size);
    return 0;
}
