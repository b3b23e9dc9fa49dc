#include "analysis/summary/summary.h"

#include "model/computation/preparation.h"

static bool add_call(void *context, const Call *call) {
    Summary *summary = context;
    if (call_is_counted(call)) {
        tally_add(&summary->functions, call->place.function);
    }
    host_time_add(&summary->host_time, call, &summary->job->catalog);
    if (call_computes(call)) {
        usage_add(&summary->usage, call, &summary->job->catalog);
        summary->without_status += call->status_source == STATUS_NOT_LOGGED;
    }
    return true;
}

static void observe_call(void *context, const Call *call) {
    Summary *summary = context;
    observations_add_call(&summary->observations, call);
    steps_add(&summary->steps, call, &summary->job->catalog);
    ranks_add(&summary->ranks, call, &summary->job->catalog);
}

static void observe_text(void *context, const char *file, uint64_t line, Slice text) {
    Summary *summary = context;
    sender_add_text(&summary->observations.sender, file, text);
    summary->observations.console.time = summary->job->record_time;
    console_add_line(&summary->observations.console, file, line, text);
}

static bool uses_text(void *context, const char *file) {
    Observations *observations = &((Summary *)context)->observations;
    Console *console = &observations->console;
    console_end_file(console);
    return file != NULL ? console->last_file == file || observations->sender.nan_file == file
                        : console_is_telling(console);
}

JobVisitor summary_begin(Summary *summary, Job *job) {
    *summary = (Summary){.job = job, .observations.job = job};
    return (JobVisitor){summary,      add_call,     .assembly_in_any_order = true,
                        observe_call, observe_text, uses_text};
}

void summary_finish(Summary *summary) {
    Observations *observations = &summary->observations;
    console_end_file(&observations->console);
    console_add_failures(&observations->console, &observations->console_suspects, summary->job);
    if (summary->job->failures.failures.count == 0) {
        console_forget_probes(&observations->console);
    }
    nan_search_finish(&observations->nans);
    ranks_finish(&summary->ranks, &summary->job->environment);
    usage_finish(&summary->usage, &summary->job->failures);
    summary->time_spent = host_time_spent(&summary->host_time, &summary->usage);
    for (size_t i = 0; i < summary->job->recordings.count; i++) {
        sender_add_recording(&observations->sender, &summary->job->recordings.items[i]);
    }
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
    steps_free(&summary->steps);
    ranks_free(&summary->ranks);
    host_time_free(&summary->host_time);
    usage_free(&summary->usage);
    tally_free(&summary->functions);
    observations_free(&summary->observations);
}

bool summary_format_prepared(Text *text, const Summary *summary, const Failure *failure) {
    const Call *call = failure->call;
    return call != NULL && call_may_prepare(call) &&
           preparation_format(text, call, catalog_computation(&summary->job->catalog, call));
}
