#include "replay/worker/execution_plan.h"

#include <inttypes.h>

static void fall_back(ExecutionPlan *built, const BackendPlan *planned, bool is_reported_failure) {
    Attempt ignored = {0};
    int64_t engine = -1;
    built->plan = backend_plan_by_heuristics(
        &built->backend, built->backend.descriptors.items[planned->graph_index], &engine, &ignored);
    if (built->plan == NULL && is_reported_failure) {
        attempt_end(&built->refusal, ATTEMPT_REFUSED,
                    "the heuristics offer no engine for its graph");
        built->refusal.found_no_engine = true;
        return;
    }
    if (built->plan == NULL) {
        attempt_end(&built->refusal, built->refusal.kind,
                    "%s, and the heuristics offer no other engine", built->refusal.detail);
        return;
    }
    text_printf(&built->adaptation,
                "%s; engine %" PRId64 ", the heuristics' first choice, was used",
                built->refusal.detail, engine);
}

static RefNotes notes_of(ExecutionPlan *built) {
    uint64_t notes = backend_numerical_notes(&built->backend, built->plan);
    return (RefNotes){
        notes != 0,
        (notes & (1U << API_NUMERICAL_NOTE_FFT | 1U << API_NUMERICAL_NOTE_WINOGRAD)) != 0,
        (notes & 1U << API_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) != 0};
}

static void build(const PlanRequest *request, ExecutionPlan *built) {
    const BackendPlan *planned = &request->recipe->backend;
    Attempt *refusal = &built->refusal;
    bool failed = request->failed_in_log;
    // A message may be about just that: a graph that cuDNN refused, or had no engine for.
    bool is_reported_failure = failed && request->recipe->from_message;
    if (!backend_build(&built->backend, planned, planned->graph_index + 1, refusal)) {
        // The logged library took this graph, and the call itself was never made here.
        refusal->kind = is_reported_failure ? refusal->kind : ATTEMPT_NOT_MADE;
        return;
    }
    if (request->config != NULL) {
        built->plan = backend_plan_by_config(&built->backend,
                                             built->backend.descriptors.items[planned->graph_index],
                                             request->config, refusal);
    } else if (planned->engine_problem != NULL) {
        attempt_end(refusal, ATTEMPT_NOT_MADE, "%s", planned->engine_problem);
    } else if (backend_build(&built->backend, planned, planned->count, refusal)) {
        built->plan = built->backend.descriptors.items[planned->count - 1];
    } else {
        attempt_end(refusal, ATTEMPT_REFUSED,
                    "engine %" PRId64 " cannot be built here with the logged knobs: %s",
                    planned->engine, refusal->detail);
    }
    if (built->plan == NULL && failed && !request->may_change_engine) {
        attempt_end(refusal, ATTEMPT_NOT_MADE,
                    "%s; another engine would not be the call that failed", refusal->detail);
    } else if (built->plan == NULL && request->may_change_engine) {
        fall_back(built, planned, is_reported_failure);
    }
    if (built->plan != NULL &&
        !backend_workspace_size(&built->backend, built->plan, &built->workspace, refusal)) {
        built->plan = NULL;
    }
    if (built->plan != NULL && request->recipe->checks != NULL) {
        built->notes = notes_of(built);
    }
}

ExecutionPlan *execution_plan_build(Library *library, void *handle, const PlanRequest *request) {
    ExecutionPlan *built = memory_zeroed(1, sizeof *built);
    built->backend = (Backend){.library = library, .handle = handle};
    build(request, built);
    return built;
}

void execution_plan_free(ExecutionPlan *built) {
    backend_free(&built->backend);
    text_free(&built->adaptation);
    free(built);
}
