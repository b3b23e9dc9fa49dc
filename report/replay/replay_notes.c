#include <inttypes.h>

#include "model/calls/call_text.h"
#include "report/replay/replay_report.h"

static Text *new_note(Notes *notes) {
    VECTOR_PUSH(notes, (Text){0});
    return &notes->items[notes->count - 1];
}

static bool attention_fails_only_here(const Results *results) {
    for (size_t i = 0; i < results->results.count; i++) {
        const Result *result = &results->results.items[i];
        const Operation *operation = result->recipe->operation;
        if (result->outcome == OUTCOME_FAILED && operation != NULL &&
            operation->problem.attention != NULL) {
            return true;
        }
    }
    return false;
}

static void note_machine(Notes *notes, const Results *results) {
    const Environment *logged = &results->plan->job->environment;
    const Machine *here = &results->machine;
    bool same_version = logged->versions.count == 1 && logged->versions.items[0] == here->version;
    bool gpu_logged = logged->devices.count > 0 && logged->devices.items[0]->name[0] != '\0';
    bool same_gpu = gpu_logged && logged->devices.count == 1 &&
                    strcmp(logged->devices.items[0]->name, here->device.name) == 0;
    bool same_driver = same_gpu && logged->devices.items[0]->driver == here->device.driver;
    if (logged->versions.count == 0) {
        return;
    }
    Text *note = new_note(notes);
    text_printf(note, "This is %s cuDNN version", same_version ? "the logged" : "another");
    if (gpu_logged) {
        text_printf(note, " on %s model of GPU%s.", same_gpu ? "the logged" : "another",
                    same_gpu && !same_driver ? ", with another driver" : "");
    } else {
        text_add(note, ", and the log does not name its GPU.");
    }
    if (!same_version || !same_gpu) {
        text_add(note, " An algorithm or engine number may stand for other kernels here.");
    }
    if (!same_version && attention_fails_only_here(results)) {
        text_add(note, " Frameworks build attention's graph to suit the version, so under this one "
                       "the sender's program may make another call, which does not fail.");
    }
}

static void note_statuses(Notes *notes, const Results *results) {
    const Environment *logged = &results->plan->job->environment;
    if (!logged->records_status) {
        uint32_t version = logged->versions.count > 0 ? logged->versions.items[0] : 0;
        text_printf(new_note(notes),
                    "%s log records no status, so it cannot show whether these calls failed for "
                    "the sender.",
                    version >= 7000 && version < 8000 ? "A cuDNN 7.x" : "This");
    } else if (results->without_status > 0 && !results->met_logged_failure) {
        text_printf(new_note(notes), "The log gives no status for %s of the computing calls.",
                    figure_count(results->without_status).text);
    }
}

static void note_first_failure(Notes *notes, const Results *results) {
    const FailureList *failures = &results->plan->job->failures.failures;
    if (failures->count == 0) {
        return;
    }
    const Failure *first = &failures->items[0];
    const CallPlace *met = &results->logged_failure.place;
    bool selected = results->met_logged_failure && met->thread == first->place.thread &&
                    met->number == first->place.number;
    bool is_judged = first->kind == FAILURE_STATUS || first->progress == PROGRESS_RUNNING;
    if (!selected) {
        text_printf(new_note(notes), "The log's first failure is %s%s -> %s at call %" PRIu64 "%s.",
                    first->certain ? "" : "perhaps ", first->place.function->name,
                    status_in_words(first->status), first->place.number,
                    results->dry_run ? ""
                    : is_judged      ? ", which was not selected"
                                     : ", which the verdict does not rest on");
    }
}

static void note_memory(Notes *notes, const Results *results) {
    const Threshold *threshold = &results->threshold;
    const FailureList *failures = &results->plan->job->failures.failures;
    if (threshold->kind == THRESHOLD_FOUND) {
        text_printf(new_note(notes),
                    "A call fails with %s of device memory free, and none with %s.",
                    figure_bytes(threshold->fails).text, figure_bytes(threshold->passes).text);
    } else if (threshold->kind != THRESHOLD_NOT_SOUGHT) {
        text_add(
            new_note(notes),
            threshold->kind == THRESHOLD_FAILS_ANYWAY
                ? "A call fails even with all the memory free, so there is no threshold to find."
                : "Nothing fails even with no memory free, so there is no threshold.");
    }
    const Failure *first = failures->count > 0 ? &failures->items[0] : NULL;
    bool may_lack_memory = results_verdict(results) == VERDICT_NOT_REPRODUCED && first != NULL &&
                           first->kind == FAILURE_STATUS &&
                           strstr(first->status, "BAD_PARAM") == NULL &&
                           strstr(first->status, "NOT_SUPPORTED") == NULL;
    if (first != NULL && first->has_free_memory && results->options.limits_memory) {
        text_printf(
            new_note(notes),
            "cuDNN was left %s of device memory. The recorder found %s free after the failure.",
            figure_bytes(results->options.free_memory).text, figure_bytes(first->free_memory).text);
    } else if (may_lack_memory && first->has_free_memory) {
        text_printf(new_note(notes),
                    "The device had %s free after the failure. To leave that much here, use "
                    "--free-memory %" PRIu64 " --free-memory-from %" PRIu64 ".",
                    figure_bytes(first->free_memory).text, first->free_memory, first->place.number);
    } else if (results->options.limits_memory) {
        text_printf(new_note(notes),
                    "cuDNN was left %s of device memory. A log does not say how much was free, so "
                    "a failure under this limit shows a possible cause, not the cause.",
                    figure_bytes(results->options.free_memory).text);
    } else if (may_lack_memory) {
        text_printf(new_note(notes),
                    "A full device can cause this status. Try --free-memory search, or "
                    "--free-memory 0 --free-memory-from %" PRIu64 ".",
                    results->logged_failure.place.number);
    }
}

static void note_selection(Notes *notes, const Results *results) {
    if (results->plan->unique) {
        text_add(new_note(notes), "Only one call of each distinct operation was taken, and the "
                                  "calls that failed in the log.");
    }
    if (results->options.sweep && results->trials.count == 0) {
        text_add(new_note(notes), "There was nothing to sweep: only convolutions and graph "
                                  "executions have choices to try.");
    }
}

static void note_stress_data(Notes *notes, const Results *results) {
    for (size_t i = 0; i < results->results.count; i++) {
        const Result *result = &results->results.items[i];
        if (result->attempt->data[0] != '\0') {
            text_printf(new_note(notes),
                        "A failure on stress data shows a bug that such data triggers. It does not "
                        "show that the sender had such data. To see the first one again, use "
                        "--check --fill %s --calls %" PRIu64 ".",
                        result->attempt->data, result->place.number);
            return;
        }
    }
}

static void note_padding(Notes *notes, const Results *results) {
    if (results->reads_padding.total > 0) {
        text_printf(
            new_note(notes),
            "Reading the padding counts as no failure, because cuDNN does that in many "
            "healthy calls. But if the sender gets NaN and leaves the padding "
            "uninitialised, ask them to fill it with zeros. To see the first one again, use "
            "--check --fill nan-padding --calls %" PRIu64 ".",
            results->reads_padding.remarks.items[0]->first.number);
    }
}

Notes replay_notes(const Results *results) {
    Notes notes = {0};
    note_first_failure(&notes, results);
    note_stress_data(&notes, results);
    note_padding(&notes, results);
    note_memory(&notes, results);
    note_selection(&notes, results);
    if (results->functions.total == 0) {
        return notes;
    }
    if (!results->dry_run) {
        note_machine(&notes, results);
    }
    note_statuses(&notes, results);
    text_add(new_note(&notes),
             results->saved_values.total > 0
                 ? "Buffers whose values were not saved get synthetic ones."
                 : "A log holds no tensor values, so the buffers get synthetic ones.");
    return notes;
}

void notes_free(Notes *notes) {
    for (size_t i = 0; i < notes->count; i++) {
        text_free(&notes->items[i]);
    }
    VECTOR_FREE(notes);
}
