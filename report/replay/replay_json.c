#include "model/calls/call_text.h"
#include "report/replay/blame_report.h"
#include "report/replay/errata_report.h"
#include "report/replay/measurements_report.h"
#include "report/replay/replay_report.h"

static void add_results(cJSON *document, const Results *results) {
    cJSON *list = json_add_array(document, "results");
    for (size_t i = 0; i < results->results.count; i++) {
        const Result *result = &results->results.items[i];
        cJSON *object = json_add_object(list, NULL);
        json_add_place(object, &result->place);
        json_add_text(object, "outcome", outcome_name(result->outcome));
        json_add_text(object, "status", result->status);
        json_add_text(object, "message", result->message);
        json_add_blame(object, result->blame);
        if (result->attempt->data[0] != '\0') {
            json_add_text(object, "data", result->attempt->data);
        }
    }
    cJSON *counts = json_add_object(document, "outcomes");
    json_add_count(counts, "ok", results->outcomes[OUTCOME_OK] + results->outcomes[OUTCOME_PROBE]);
    for (Outcome outcome = OUTCOME_REPRODUCED; outcome <= OUTCOME_SKIPPED; outcome++) {
        json_add_count(counts, outcome_name(outcome), results->outcomes[outcome]);
    }
    json_add_count(document, "probes", results->outcomes[OUTCOME_PROBE]);
    json_add_count(document, "verified", results->verified);
}

static void add_remarks(cJSON *document, const char *key, const Remarks *remarks) {
    cJSON *list = json_add_array(document, key);
    for (size_t i = 0; i < remarks->remarks.count; i++) {
        const Remark *remark = remarks->remarks.items[i];
        cJSON *object = json_add_object(list, NULL);
        json_add_place(object, &remark->first);
        json_add_count(object, "count", remark->count);
        json_add_text(object, "message", remark->message);
    }
}

static void add_plan(cJSON *document, Plan *plan) {
    cJSON *memory = json_add_object(document, "memory");
    json_add_count(memory, "largest_call", plan->largest_call_bytes);
    json_add_count(memory, "state", plan_state_bytes(plan));
    cJSON_AddBoolToObject(memory, "without_graph_workspaces", plan->has_graph_workspace);
}

static void add_planned_operation(cJSON *array, const void *context, size_t index) {
    const Plan *plan = context;
    paged_memory_note_use(plan->recipes.lasting.overflow);
    paged_memory_note_use(&plan->job->catalog.paged);
    const PlannedOperation *planned = plan->operations.items[index];
    json_add_count(json_add_operation(array, planned->operation, &planned->first, planned->count),
                   "bytes", planned->bytes);
}

static void add_replay(cJSON *document, const Results *results) {
    json_add_text(document, "verdict", verdict_name(results_verdict(results)));
    json_add_text(document, "certainty",
                  results_verdict_is_certain(results) ? "shown" : "suspected");
    json_add_blame(document, results->logged_failure.blame);
    json_add_functions(document, &results->functions);
    add_results(document, results);
    add_remarks(document, "adapted", &results->adapted);
    add_remarks(document, "skipped", &results->skipped);
    add_remarks(document, "assumed", &results->assumed);
    if (results->saved_values.total > 0) {
        add_remarks(document, "saved_values", &results->saved_values);
    }
    if (results->options.check || results->not_compared.total > 0) {
        add_remarks(document, "not_compared", &results->not_compared);
    }
    if (results->options.stress) {
        add_remarks(document, "reads_padding", &results->reads_padding);
    }
    cJSON *list = json_add_array(document, "notes");
    Notes notes = replay_notes(results);
    for (size_t i = 0; i < notes.count; i++) {
        json_add_text(list, NULL, text_string(&notes.items[i]));
    }
    notes_free(&notes);
    json_add_logged_machine(json_add_object(document, "logged"), &results->plan->job->environment);
    if (results->machine.version != 0) {
        cJSON *here = json_add_object(document, "here");
        json_add_text(here, "cudnn_version", figure_version(results->machine.version).text);
        json_add_text(here, "library", results->machine.library);
        json_add_device(here, "device", &results->machine.device);
        cJSON_AddNumberToObject(document, "seconds", results->seconds);
    }
    json_add_damage(document, results->plan->job);
    if (results->dry_run) {
        add_plan(document, results->plan);
    }
    measurements_add_json(document, results);
    errata_add_json(document, results);
}

void replay_write_json(FILE *out, const Results *results, size_t count) {
    cJSON *document = json_document();
    add_replay(document, results);
    cJSON *libraries = count > 1 ? json_add_array(document, "libraries") : NULL;
    for (size_t i = 0; count > 1 && i < count; i++) {
        add_replay(json_add_object(libraries, NULL), &results[i]);
    }
    JsonList planned = {"operations", results->plan->operations.count, add_planned_operation,
                        results->plan};
    json_write_with_lists(out, document, &planned, results->dry_run ? 1 : 0);
}
