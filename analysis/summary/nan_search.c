#include "analysis/summary/nan_search.h"

#include <math.h>

static bool is_backward(const Problem *problem) {
    return strstr(problem->kind, "backward") != NULL;
}

// bfloat16 has the range of float, and needs no loss scaling.
static bool is_backward_in_half(const Problem *problem) {
    bool has_half = false;
    for (size_t i = 0; i < problem->operand_count; i++) {
        const DataType *type = problem->operands[i].shape.type;
        has_half |= type != NULL && type->id == API_DATA_HALF;
    }
    return has_half && is_backward(problem);
}

// Gradients have names such as dy, dO and srcDiffData.
static bool reads_huge_gradient(Digests digests) {
    const double huge = 1024;
    for (const Digest *digest = digests.items; digest < digests.items + digests.count; digest++) {
        bool is_gradient =
            (digest->buffer[0] == 'd' && !slice_starts_with(slice_of(digest->buffer), "de")) ||
            strstr(digest->buffer, "Diff") != NULL;
        if (digest->moment == DIGEST_BEFORE && is_gradient &&
            (digest->nans > 0 || digest->infinities > 0 ||
             (digest->has_range && fmax(digest->most, -digest->least) >= huge))) {
            return true;
        }
    }
    return false;
}

static bool has_moment(Digests digests, DigestMoment moment) {
    for (size_t i = 0; i < digests.count; i++) {
        if (digests.items[i].moment == moment) {
            return true;
        }
    }
    return false;
}

static void keep_if_earlier(NanEvent *kept, const NanEvent *event) {
    if (nan_event_happened(kept) && strcmp(event->time, kept->time) >= 0) {
        return;
    }
    Arena arena = kept->arena;
    arena_reset(&arena);
    *kept = *event;
    kept->digests = digests_copy(event->digests, &arena);
    kept->values_file =
        event->values_file != NULL ? arena_copy(&arena, slice_of(event->values_file)) : NULL;
    kept->arena = arena;
}

static void confirm(NanSearch *search, ProcessNans *process, const NanEvent *event) {
    if (!process->has_nan) {
        keep_if_earlier(&search->first, event);
    }
    if (event->kind == NAN_MADE) {
        keep_if_earlier(&search->made, event);
    }
    process->has_nan = true;
}

static void confirm_scaled(NanSearch *search, ProcessNans *process) {
    if (nan_event_happened(&process->scaled)) {
        confirm(search, process, &process->scaled);
        process->scaled.place.thread = NULL;
    }
}

// The rest of a backward pass only hands on the NaN of loss scaling. A forward call with NaN shows
// that the program did not skip that step.
static void add_written_nan(NanSearch *search, ProcessNans *process, const NanEvent *event) {
    bool is_open = nan_event_happened(&process->scaled);
    bool hands_on = is_backward(&event->operation->problem) &&
                    (event->kind != NAN_MADE || event->fits_loss_scaling);
    if (is_open && hands_on) {
        return;
    }
    if (event->fits_loss_scaling && !process->has_nan) {
        keep_if_earlier(&process->scaled, event);
        return;
    }
    if (event->kind != NAN_MADE) {
        confirm_scaled(search, process);
    }
    confirm(search, process, event);
}

static void add_finite_call(NanSearch *search, ProcessNans *process, const NanEvent *call) {
    if (nan_event_happened(&process->scaled) && !call->fits_loss_scaling &&
        process->scaled.operation->problem.key == call->operation->problem.key) {
        keep_if_earlier(&search->recovered, &process->scaled);
        search->recoveries++;
        process->scaled.place.thread = NULL;
    }
}

// The statistics of attention are -Inf for a row that is all masked, and a CTC loss is Inf for
// labels that cannot be aligned.
static bool has_overflowed(const NonFinite *found, const Problem *problem) {
    return found->infinite_output != NULL && found->infinite_input == NULL &&
           !is_backward_in_half(problem) &&
           !slice_is_any(slice_of(found->infinite_output->buffer), "stats|max|costs");
}

static bool may_inherit_nan(const Call *call, const ProcessNans *process) {
    return function_has(call->place.function, FUNCTION_READS_KEPT_GRADIENTS) &&
           (process->has_nan || nan_event_happened(&process->scaled));
}

void nan_search_add(NanSearch *search, Job *job, const Call *call) {
    const LogProcess *owner = call->place.thread->process;
    if (!owner->has_recorder) {
        return;
    }
    while (search->processes.count <= owner->index) {
        VECTOR_PUSH(&search->processes, (ProcessNans){0});
    }
    ProcessNans *process = &search->processes.items[owner->index];
    process->has_unseen_calls |= call->after_gap;
    if (!call_computes(call) || call_failed(call)) {
        return;
    }
    Digests digests = job->recorded.digests;
    if (!has_moment(digests, DIGEST_BEFORE) || !has_moment(digests, DIGEST_AFTER)) {
        search->other_calls++;
        process->has_unseen_calls = true;
        return;
    }
    search->digested_calls++;
    const Operation *operation = catalog_operation(&job->catalog, call);
    NanEvent event = {
        .place = call->place,
        .operation = operation,
        .digests = digests,
        .values_file = job->recorded.values_file,
        .fits_loss_scaling =
            is_backward_in_half(&operation->problem) && reads_huge_gradient(digests),
        .follows_unseen_calls = process->has_unseen_calls,
    };
    memcpy(event.time, call->time, sizeof event.time);
    NonFinite found = digests_non_finite(digests);
    if (found.nan_output != NULL && may_inherit_nan(call, process)) {
        return;
    }
    if (found.nan_output != NULL) {
        event.kind = found.nan_input != NULL        ? NAN_FROM_OUTSIDE
                     : found.infinite_input != NULL ? NAN_FROM_INFINITY
                                                    : NAN_MADE;
        add_written_nan(search, process, &event);
        return;
    }
    add_finite_call(search, process, &event);
    if (process->has_nan || nan_event_happened(&process->scaled)) {
        return;
    }
    if (found.nan_input != NULL) {
        event.kind = NAN_CONTAINED;
        keep_if_earlier(&search->contained, &event);
    } else if (has_overflowed(&found, &operation->problem)) {
        event.kind = NAN_OVERFLOW;
        keep_if_earlier(&search->overflow, &event);
    }
}

void nan_search_finish(NanSearch *search) {
    for (size_t i = 0; i < search->processes.count; i++) {
        confirm_scaled(search, &search->processes.items[i]);
    }
    if (search->first.kind == NAN_MADE) {
        search->made.place.thread = NULL;
    }
}

void nan_search_free(NanSearch *search) {
    NanEvent *events[] = {&search->first, &search->made, &search->overflow, &search->contained,
                          &search->recovered};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        arena_free(&events[i]->arena);
    }
    for (size_t i = 0; i < search->processes.count; i++) {
        arena_free(&search->processes.items[i].scaled.arena);
    }
    VECTOR_FREE(&search->processes);
}
