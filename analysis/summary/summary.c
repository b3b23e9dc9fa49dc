#include "analysis/summary/summary.h"

static bool add_call(void *context, const Call *call) {
    Summary *summary = context;
    if (call_is_counted(call)) {
        tally_add(&summary->functions, call->place.function);
    }
    if (call_computes(call)) {
        usage_add(&summary->usage, call, &summary->job->catalog);
        summary->without_status += call->status_source == STATUS_NOT_LOGGED;
    }
    return true;
}

static void observe_call(void *context, const Call *call) {
    observations_add_call(&((Summary *)context)->observations, call);
}

static void observe_text(void *context, const char *file, uint64_t line, Slice text) {
    console_add_line(((Summary *)context)->observations.clues, file, line, text);
}

JobVisitor summary_begin(Summary *summary, Job *job) {
    *summary = (Summary){.job = job, .observations.job = job};
    return (JobVisitor){summary, add_call, .assembly_in_any_order = true, observe_call,
                        observe_text};
}

void summary_finish(Summary *summary) {
    nan_search_finish(&summary->observations.nans);
    usage_finish(&summary->usage, &summary->job->failures);
    for (size_t t = 0;
         !summary->job->environment.records_status && t < summary->usage.threads.count; t++) {
        const ThreadUsage *thread = summary->usage.threads.items[t];
        for (size_t i = 0; i < thread->last_call_count; i++) {
            VECTOR_PUSH(&summary->suspects, thread->last_calls[i]);
        }
    }
}

void summary_free(Summary *summary) {
    VECTOR_FREE(&summary->suspects);
    usage_free(&summary->usage);
    tally_free(&summary->functions);
    observations_free(&summary->observations);
}
