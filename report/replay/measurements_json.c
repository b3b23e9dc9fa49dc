#include <math.h>

#include "report/replay/measurements_report.h"

static void add_real(cJSON *object, const char *key, double value, bool known) {
    cJSON_AddItemToObject(object, key, known ? cJSON_CreateNumber(value) : cJSON_CreateNull());
}

static void add_timings(cJSON *document, const Results *results) {
    cJSON *list = json_add_array(document, "timings");
    double total = results_total_seconds(results);
    for (size_t i = 0; i < results->timings.count; i++) {
        const Measured *timing = &results->timings.items[i];
        cJSON *object =
            json_add_operation(list, timing->recipe->operation, &timing->place, timing->count);
        add_real(object, "seconds", timing->measurement.seconds, true);
        add_real(object, "spread", timing->measurement.spread, true);
        add_real(object, "teraflops", measured_teraflops(timing), measured_teraflops(timing) > 0);
        add_real(object, "share", measured_total_seconds(timing) / total, total > 0);
    }
}

void measurement_add_json(cJSON *object, const Measurement *trial) {
    bool works = trial->outcome == ATTEMPT_SUCCEEDED;
    json_add_text(object, "choice", trial->choice);
    json_add_count_if(object, "engine", trial->has_engine, (uint64_t)trial->engine);
    json_add_text(object, "knobs", trial->has_engine ? trial->knobs : NULL);
    json_add_count_if(object, "heuristic_rank", trial->rank > 0, trial->rank);
    cJSON_AddBoolToObject(object, "logged", trial->is_logged);
    cJSON_AddBoolToObject(object, "works", works);
    cJSON_AddBoolToObject(object, "left_out", trial->is_left_out);
    json_add_text(object, "status",
                  trial->status[0] != '\0'                     ? trial->status
                  : works || trial->outcome == ATTEMPT_UNSOUND ? STATUS_SUCCESS
                                                               : NULL);
    json_add_text(object, "message", trial->detail);
    add_real(object, "workspace", (double)trial->workspace, works);
    add_real(object, "seconds", trial->seconds, trial->seconds > 0);
    json_add_flag_if(object, "timed_briefly", trial->seconds > 0, trial->is_rough);
    add_real(object, "error", trial->error, trial->error >= 0);
    add_real(object, "ratio", trial->ratio, trial->ratio >= 0);
    cJSON_AddItemToObject(object, "same_bits",
                          trial->repeated ? cJSON_CreateBool(!trial->varies) : cJSON_CreateNull());
}

static void add_sweeps(cJSON *document, const Results *results) {
    cJSON *list = json_add_array(document, "sweeps");
    Sweep sweep = {0};
    while (results_next_sweep(results, &sweep)) {
        cJSON *object = json_add_object(list, NULL);
        const Measurement *fastest = sweep_fastest(&sweep, UINT64_MAX);
        json_add_place(object, &sweep.trials[0].place);
        json_add_problem(object, &sweep.trials[0].recipe->operation->problem);
        json_add_text(object, "fastest", fastest != NULL ? fastest->choice : NULL);
        cJSON *choices = json_add_array(object, "choices");
        for (size_t i = 0; i < sweep.count; i++) {
            measurement_add_json(json_add_object(choices, NULL), &sweep.trials[i].measurement);
        }
    }
}

static void add_element_counts(cJSON *parent, const ElementCounts *counts) {
    cJSON *object = json_add_object(parent, "elements");
    json_add_count(object, "total", counts->elements);
    json_add_count(object, "compared", counts->compared);
    json_add_count(object, "vague", counts->vague);
    json_add_count(object, "undefined", counts->undefined);
    json_add_count(object, "unbounded", counts->unbounded);
    json_add_count(object, "left_out", elements_left_out(counts));
}

static void add_checks(cJSON *document, const Results *results) {
    json_add_count(document, "checked", results->checked);
    json_add_count(document, "compared", results->compared);
    json_add_count(document, "stressed", results->stressed);
    add_element_counts(document, &results->elements);
    cJSON *list = json_add_array(document, "checks");
    for (size_t i = 0; i < results->checks.count; i++) {
        const CheckedOperation *check = results->checks.items[i];
        cJSON *object = json_add_object(list, NULL);
        json_add_place(object, &check->place);
        json_add_text(object, "kind", check->operation->problem.kind);
        json_add_text(object, "data", check->data);
        json_add_text(object, "fault", check->fault);
        add_element_counts(object, &check->counts);
        add_real(object, "ratio", check->ratio,
                 check->counts.compared > 0 && isfinite(check->ratio));
        add_real(object, "seconds", check->seconds, true);
    }
}

void measurements_add_json(cJSON *document, const Results *results) {
    const ReplayOptions *options = &results->options;
    if (options->check) {
        add_checks(document, results);
    }
    if (options->limits_memory) {
        json_add_count(document, "free_memory", options->free_memory);
    }
    if (results->threshold.kind == THRESHOLD_FOUND) {
        cJSON *threshold = json_add_object(document, "threshold");
        json_add_count(threshold, "fails", results->threshold.fails);
        json_add_count(threshold, "passes", results->threshold.passes);
    } else if (results->threshold.kind != THRESHOLD_NOT_SOUGHT) {
        cJSON_AddNullToObject(document, "threshold");
    }
    if (options->bench) {
        add_timings(document, results);
    }
    if (options->sweep) {
        add_sweeps(document, results);
    }
}
