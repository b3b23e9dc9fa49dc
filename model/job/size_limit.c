#include "model/job/size_limit.h"

static bool can_be_decoded(Job *job, const Call *call) {
    catalog_select(&job->catalog, call);
    if (map_get(&job->completed_calls, job->catalog.hash) != NULL) {
        return true;
    }
    const CallValues *values = &catalog_computation(&job->catalog, call)->values;
    if (values->unreadable != NULL || values->pack.unreadable != NULL ||
        (values->graph != NULL && !values->graph_is_whole)) {
        return false;
    }
    map_put(&job->completed_calls, job->catalog.hash, job);
    return true;
}

static bool is_complete(Job *job, const Call *call) {
    if (call_computes(call) || call_failed(call)) {
        return can_be_decoded(job, call);
    }
    // An execution prints again all that the graph API's other calls have assembled.
    return call->place.function->has_status_record;
}

void size_limit_report(Job *job, const Call *call) {
    bool complete = is_complete(job, call);
    for (size_t i = 0; i < call->parts.count; i++) {
        const CallPart *part = &call->parts.items[i];
        bool lost_a_reason = part->kind == PART_TRACEBACK && call_failed(call);
        if (part->size_limit != 0 && (!complete || lost_a_reason)) {
            Text message = {0};
            text_printf(&message, "cuDNN cut the record of %s at its size limit of %d KiB",
                        part->function->logged_name, part->size_limit);
            job_add_damage(job, call->place.thread->process->file, part->line,
                           text_string(&message));
            text_free(&message);
        }
    }
}
