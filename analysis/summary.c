#include "analysis/summary.h"

static OperationUse *use_of(Summary *summary, const Call *call) {
    const Operation *operation = catalog_operation(&summary->job->catalog, call);
    if (operation == &further_operations) {
        summary->unlisted.operation = operation;
        return &summary->unlisted;
    }
    OperationUse *use = map_get(&summary->by_operation, (uintptr_t)operation);
    if (use == NULL) {
        use = memory_zeroed(1, sizeof *use);
        *use = (OperationUse){.operation = operation, .first = call->place};
        map_put(&summary->by_operation, (uintptr_t)operation, use);
        VECTOR_PUSH(&summary->operations, use);
    }
    return use;
}

static void remember_last_call(ThreadSummary *thread, Suspect call) {
    if (thread->last_call_count == SUSPECTS_PER_THREAD) {
        thread->last_call_count--;
        memmove(thread->last_calls, thread->last_calls + 1, thread->last_call_count * sizeof call);
    }
    thread->last_calls[thread->last_call_count++] = call;
}

bool summary_add_call(void *context, const Call *call) {
    Summary *summary = context;
    if (call_is_counted(call)) {
        tally_add(&summary->functions, call->place.function);
    }
    if (!call_computes(call)) {
        return true;
    }
    while (summary->threads.count <= call->place.thread->index) {
        VECTOR_PUSH(&summary->threads, (ThreadSummary){0});
    }
    ThreadSummary *thread = &summary->threads.items[call->place.thread->index];
    OperationUse *use = use_of(summary, call);
    use->count++;
    summary->without_status += call->status_source == STATUS_NOT_LOGGED;
    // Autotuning runs one problem with choice after choice. The last of such a run is the one used.
    if (thread->latest != NULL &&
        thread->latest->operation->problem.key != use->operation->problem.key) {
        thread->latest->used = true;
    }
    thread->latest = use;
    remember_last_call(thread, (Suspect){call->place, use->operation});
    return true;
}

void summary_finish(Summary *summary) {
    for (size_t t = 0; t < summary->threads.count; t++) {
        const ThreadSummary *thread = &summary->threads.items[t];
        if (thread->latest != NULL) {
            thread->latest->used = true;
        }
        for (size_t i = 0; !summary->job->environment.records_status && i < thread->last_call_count;
             i++) {
            VECTOR_PUSH(&summary->suspects, thread->last_calls[i]);
        }
    }
}

void summary_free(Summary *summary) {
    for (size_t i = 0; i < summary->operations.count; i++) {
        free(summary->operations.items[i]);
    }
    VECTOR_FREE(&summary->operations);
    VECTOR_FREE(&summary->suspects);
    VECTOR_FREE(&summary->threads);
    map_free(&summary->by_operation);
    tally_free(&summary->functions);
}
