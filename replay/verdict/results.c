#include "replay/verdict/results.h"

#include <stdio.h>

void results_remark(Results *results, Remarks *remarks, const Step *step, const char *message) {
    uint64_t key = hash_slice((uintptr_t)step->place.function, slice_of(message));
    Remark *remark = map_get(&remarks->by_text, key);
    if (remark == NULL && remarks->remarks.count < MOST_RESULTS) {
        remark = ARENA_NEW(&results->arena, Remark, 1);
        *remark = (Remark){step->place, 0, arena_copy(&results->arena, slice_of(message))};
        map_put(&remarks->by_text, key, remark);
        VECTOR_PUSH(&remarks->remarks, remark);
    }
    if (remark != NULL) {
        remark->count++;
    }
    remarks->total++;
}

static void count_reissued(Results *results, const Step *step) {
    tally_add(&results->functions, step->place.function);
    results->without_status +=
        step->place.function->class == CALL_COMPUTE && step->logged->status == NULL;
    for (size_t i = 0; i < step->recipe->assumptions.count; i++) {
        results_remark(results, &results->assumed, step, step->recipe->assumptions.items[i]);
    }
    const SavedCall *saved = step->recipe->saved;
    if (saved != NULL && saved->missing != NULL) {
        Text text = {0};
        text_printf(&text, "it gets synthetic values, because %s", saved->missing);
        results_remark(results, &results->assumed, step, text_string(&text));
        text_free(&text);
    }
    if (saved != NULL && saved->used != NULL) {
        results_remark(results, &results->saved_values, step, saved->used);
    }
    if (saved != NULL && saved->bad_index != NULL) {
        results_remark(results, &results->saved_values, step, saved->bad_index);
    }
}

// The recorder saves only the first such call, and none that is over its limit.
static bool made_nan_of_unsaved_values(const Plan *plan, const Step *step) {
    NonFinite found = digests_non_finite(step->logged->digests);
    return plan->saved.use == SAVED_USE_ALL && found.nan_output != NULL &&
           found.nan_input == NULL && found.infinite_input == NULL &&
           (step->recipe->saved == NULL || !step->recipe->saved->wrote_nan);
}

static Gravity gravity_for_sender(const Plan *plan, const Step *step, const Attempt *attempt) {
    const SavedCall *saved = step->recipe->saved;
    if (step_failed_in_log(plan, step)) {
        return GRAVITY_FAILED;
    }
    // The call that left the gradients in the reserve space comes first, and so decides.
    bool may_inherit_nan = function_has(step->place.function, FUNCTION_READS_KEPT_GRADIENTS) &&
                           digests_non_finite(step->logged->digests).nan_output != NULL;
    if (made_nan_of_unsaved_values(plan, step)) {
        return may_inherit_nan ? GRAVITY_PASSED_NAN_ON : GRAVITY_WRONG_RESULTS;
    }
    if (saved == NULL || (!saved->wrote_nan && attempt->sender == SENDER_DID_NOT_FAIL)) {
        return GRAVITY_NONE;
    }
    return may_inherit_nan || saved->bad_number != NULL ||
                   digests_non_finite(step->logged->digests).nan_input != NULL
               ? GRAVITY_PASSED_NAN_ON
               : GRAVITY_WRONG_RESULTS;
}

static void keep_result(Results *results, const Step *step, const Attempt *attempt, Outcome outcome,
                        const Text *message) {
    // A message may be about three directions or about several engines. The one that comes closest
    // to its failure decides.
    static const int closeness[] = {[OUTCOME_SKIPPED] = 0,
                                    [OUTCOME_NOT_REPRODUCED] = 1,
                                    [OUTCOME_FAILED] = 2,
                                    [OUTCOME_REPRODUCED] = 3};
    bool is_sibling = results->met_logged_failure && step->recipe->from_message &&
                      closeness[outcome] > closeness[results->logged_failure.outcome] &&
                      step->place.thread == results->logged_failure.place.thread &&
                      step->place.line == results->logged_failure.place.line;
    Gravity gravity = gravity_for_sender(results->plan, step, attempt);
    bool decides = gravity > results->logged_gravity || (is_sibling && gravity == GRAVITY_FAILED);
    // Each outcome has room of its own, so that a flood of skips cannot hide a failure.
    if (!decides && results->outcomes[outcome] > MOST_RESULTS) {
        return;
    }
    Result result = {step->place,
                     outcome,
                     NULL,
                     arena_copy(&results->arena, text_slice(message)),
                     .attempt =
                         memcpy(ARENA_NEW(&results->arena, Attempt, 1), attempt, sizeof *attempt),
                     .recipe = step->recipe};
    if (outcome != OUTCOME_SKIPPED) {
        result.blame = blame_of_call(step, attempt, &results->arena);
    }
    if (attempt->status[0] != '\0') {
        result.status = arena_copy(&results->arena, slice_of(attempt->status));
    } else if (attempt->kind == ATTEMPT_SUCCEEDED) {
        result.status = STATUS_SUCCESS;
    }
    VECTOR_PUSH(&results->results, result);
    if (decides) {
        results->met_logged_failure = true;
        results->logged_gravity = gravity;
        results->failed_before_it = results->outcomes[OUTCOME_FAILED] > (outcome == OUTCOME_FAILED);
        results->logged_failure = result;
    }
}

static void add_judged(Results *results, const Step *step, const Attempt *attempt) {
    Text message = {0};
    Outcome outcome = judge(results->plan, step, attempt, &results->machine, &message);
    if (outcome == OUTCOME_OK && results->logged_gravity < GRAVITY_WRONG_RESULTS &&
        made_nan_of_unsaved_values(results->plan, step)) {
        text_add(&message, "it made NaN of finite inputs for the sender, and that could not be "
                           "tried here, because its values were not saved");
        outcome = OUTCOME_SKIPPED;
    }
    results->outcomes[outcome]++;
    if (outcome == OUTCOME_SKIPPED) {
        Text named = {0};
        text_printf(&named, "%s: %s", step->place.function->name, text_string(&message));
        results_remark(results, &results->skipped, step, text_string(&named));
        text_free(&named);
    } else {
        count_reissued(results, step);
    }
    if (outcome != OUTCOME_OK && outcome != OUTCOME_PROBE) {
        keep_result(results, step, attempt, outcome, &message);
    }
    text_free(&message);
}

void results_add(Results *results, const Step *step, const Attempt *attempt) {
    if (step_is_folded(results->plan, step)) {
        results->folded++;
    } else if (step->recipe->skip_reason != NULL) {
        Attempt skipped = {.kind = ATTEMPT_NOT_MADE};
        snprintf(skipped.detail, sizeof skipped.detail, "%s", step->recipe->skip_reason);
        add_judged(results, step, &skipped);
    } else if (results->dry_run) {
        count_reissued(results, step);
    } else {
        add_judged(results, step, attempt);
    }
}

void results_measure(Results *results, MeasuredList *list, const Step *step,
                     const Measurement *measurement) {
    const PlannedOperation *planned =
        map_get(&results->plan->operation_by_identity, (uintptr_t)step->recipe->operation);
    // A call that failed in the log is replayed even if it repeats an operation, and is not counted
    // twice.
    if (planned != NULL &&
        (list == &results->trials || place_key(&planned->first) == place_key(&step->place))) {
        VECTOR_PUSH(list, ((Measured){step->place, step->recipe, planned->count, *measurement,
                                      step->version, step_failed_in_log(results->plan, step)}));
    }
}

static const char *keep_text(Results *results, const char *text) {
    return text[0] != '\0' ? arena_copy(&results->arena, slice_of(text)) : NULL;
}

void results_add_check(Results *results, const Step *step, const CheckRecord *record) {
    element_counts_add(&results->elements, &record->counts);
    results->stressed += record->data[0] != '\0';
    uint64_t key = hash_slice((uintptr_t)step->recipe->operation, slice_of(record->data));
    CheckedOperation *kept = map_get(&results->check_by_key, key);
    if (kept == NULL) {
        kept = ARENA_NEW(&results->arena, CheckedOperation, 1);
        kept->data = keep_text(results, record->data);
        map_put(&results->check_by_key, key, kept);
        VECTOR_PUSH(&results->checks, kept);
    } else if (kept->fault != NULL || (record->fault[0] == '\0' && record->ratio <= kept->ratio)) {
        return;
    }
    *kept = (CheckedOperation){
        step->place,    step->recipe->operation, kept->data,     keep_text(results, record->fault),
        record->counts, record->ratio,           record->seconds};
}

bool results_next_sweep(const Results *results, Sweep *sweep) {
    const MeasuredList *all = &results->trials;
    size_t start = sweep->trials != NULL ? (size_t)(sweep->trials - all->items) + sweep->count : 0;
    if (start == all->count) {
        return false;
    }
    *sweep = (Sweep){&all->items[start], 1};
    while (start + sweep->count < all->count &&
           sweep->trials[sweep->count].recipe == sweep->trials[0].recipe &&
           place_key(&sweep->trials[sweep->count].place) == place_key(&sweep->trials[0].place)) {
        sweep->count++;
    }
    return true;
}

const Measurement *sweep_fastest(const Sweep *sweep, uint64_t workspace) {
    const Measurement *fastest = NULL;
    for (size_t i = 0; i < sweep->count; i++) {
        const Measurement *trial = &sweep->trials[i].measurement;
        if (trial->outcome == ATTEMPT_SUCCEEDED && trial->workspace <= workspace &&
            (fastest == NULL || trial->seconds < fastest->seconds)) {
            fastest = trial;
        }
    }
    return fastest;
}

double results_total_seconds(const Results *results) {
    double total = 0;
    for (size_t i = 0; i < results->timings.count; i++) {
        total += measured_total_seconds(&results->timings.items[i]);
    }
    return total;
}

Verdict results_verdict(const Results *results) {
    if (results->met_logged_failure && !results->failed_before_it) {
        if (results->logged_failure.outcome == OUTCOME_REPRODUCED) {
            return VERDICT_REPRODUCED;
        }
        if (results->logged_failure.outcome == OUTCOME_NOT_REPRODUCED) {
            return VERDICT_NOT_REPRODUCED;
        }
    }
    if (results->outcomes[OUTCOME_FAILED] > 0) {
        return VERDICT_FAILED;
    }
    if (results->outcomes[OUTCOME_SKIPPED] > 0 || results->functions.total == 0) {
        return VERDICT_INCOMPLETE;
    }
    return results->dry_run ? VERDICT_PLANNED : VERDICT_OK;
}

bool results_verdict_is_certain(const Results *results) {
    Verdict verdict = results_verdict(results);
    if (verdict == VERDICT_REPRODUCED && results->options.limits_memory) {
        return false;
    }
    return (verdict != VERDICT_REPRODUCED && verdict != VERDICT_NOT_REPRODUCED) ||
           !function_may_probe(results->logged_failure.place.function);
}

const char *verdict_name(Verdict verdict) {
    static const char *const names[] = {
        [VERDICT_OK] = "ok",
        [VERDICT_PLANNED] = "planned",
        [VERDICT_REPRODUCED] = "reproduced",
        [VERDICT_FAILED] = "failed",
        [VERDICT_NOT_REPRODUCED] = "not_reproduced",
        [VERDICT_INCOMPLETE] = "incomplete",
    };
    return names[verdict];
}

static void remarks_free(Remarks *remarks) {
    VECTOR_FREE(&remarks->remarks);
    map_free(&remarks->by_text);
}

void results_free(Results *results) {
    tally_free(&results->functions);
    VECTOR_FREE(&results->results);
    VECTOR_FREE(&results->timings);
    VECTOR_FREE(&results->trials);
    remarks_free(&results->adapted);
    remarks_free(&results->skipped);
    remarks_free(&results->assumed);
    remarks_free(&results->not_compared);
    remarks_free(&results->saved_values);
    remarks_free(&results->reads_padding);
    VECTOR_FREE(&results->checks);
    map_free(&results->check_by_key);
    arena_free(&results->arena);
}
