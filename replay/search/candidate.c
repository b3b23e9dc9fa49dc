#include "replay/search/candidate.h"

#include "base/files.h"

FILE *reduction_new_file(Reduction *reduction) {
    int file = file_temporary(&reduction->error);
    if (file < 0) {
        reduction->end = REPLAY_BROKEN;
    }
    return file >= 0 ? fdopen(file, "w+") : NULL;
}

bool reduction_read_file(Reduction *reduction, FILE *file, Job *job, Selection *selection,
                         JobVisitor visitor) {
    if (fflush(file) != 0 || ferror(file)) {
        reduction->end = REPLAY_BROKEN;
        return file_temporary_failed(&reduction->error);
    }
    const char *path = arena_printf(&job->arena, "/proc/self/fd/%d", fileno(file));
    return job_read(job, &path, 1, selection, visitor, &(Error){""});
}

Candidate candidate_begin(Reduction *reduction) {
    FILE *log = reduction_new_file(reduction);
    return (Candidate){log, .writer.out = log};
}

Candidate candidate_of_calls(Reduction *reduction, Excerpt *excerpt, const bool *chosen,
                             uint64_t limit_from) {
    Candidate candidate = candidate_begin(reduction);
    Text text = {0};
    if (candidate.log != NULL && reduction->failure->attempt->data[0] != '\0') {
        fprintf(candidate.log, "%s%s\n", failing_data_mark, reduction->failure->attempt->data);
        candidate.writer.lines++;
    }
    for (size_t i = 0; i < excerpt->calls.count && reduction->end == REPLAY_RAN; i++) {
        const CallTag *tag = &excerpt->calls.items[i].tag;
        if (!chosen[i]) {
            continue;
        }
        if (!excerpt_read_text(excerpt, i, &text)) {
            reduction->end = REPLAY_BROKEN;
            reduction->error = excerpt->error;
        }
        if (candidate.limit_from_line == 0 && tag->order >= limit_from) {
            candidate.limit_from_line = candidate.writer.lines + 1;
        }
        log_writer_add(&candidate.writer, tag, text_slice(&text));
    }
    if (candidate.log != NULL) {
        log_writer_finish(&candidate.writer, &excerpt->job->environment);
    }
    text_free(&text);
    return candidate;
}

static void place_limit(Candidate *candidate, Plan *plan, ReplayOptions *options) {
    PlanCursor cursor = {0};
    options->limit_from = UINT64_MAX;
    while (candidate->limit_from_line > 0 && options->limit_from == UINT64_MAX &&
           plan_next(plan, &cursor)) {
        if (cursor.step.place.line >= candidate->limit_from_line) {
            options->limit_from = cursor.offset;
            candidate->limit_from_call = cursor.step.place.number;
        }
    }
    VECTOR_FREE(&cursor.addresses);
}

// A smaller call may run into another bug, and then other outputs are wrong. For example, attention
// with low scores gives NaN in dQ for some numbers of keys, and in dK and dV for a single query.
static TryOutcome compare(const Reduction *reduction, const Candidate *candidate,
                          const Results *results) {
    const Result *original = reduction->failure;
    for (size_t i = 0; i < results->results.count; i++) {
        const Result *result = &results->results.items[i];
        if (strcmp(result->place.function->name, original->place.function->name) == 0 &&
            attempts_are_alike(original->attempt, result->attempt) &&
            original->attempt->faulty_outputs == result->attempt->faulty_outputs &&
            (!candidate->is_as_logged || result->outcome == original->outcome)) {
            return TRY_FAILS_ALIKE;
        }
    }
    return results_have_failure(results)            ? TRY_FAILS_OTHERWISE
           : results->outcomes[OUTCOME_SKIPPED] > 0 ? TRY_IMPOSSIBLE
                                                    : TRY_PASSES;
}

typedef struct {
    const Candidate *candidate;
    Plan *plan;
} Planning;

static bool plan_call(void *context, const Call *logged) {
    const Planning *planning = context;
    const Candidate *candidate = planning->candidate;
    Call call = *logged;
    if (candidate->resized != NULL &&
        call.place.function->row == candidate->resized_function->row) {
        call.given = candidate->resized;
    }
    return plan_add_call(planning->plan, &call);
}

static void copy_list(SavedFileList *to, const SavedFileList *from) {
    to->count = 0;
    for (size_t i = 0; i < from->count; i++) {
        VECTOR_PUSH(to, from->items[i]);
    }
}

TryOutcome candidate_try(Reduction *reduction, Candidate *candidate) {
    if (reduction->end != REPLAY_RAN) {
        return TRY_IMPOSSIBLE;
    }
    reduction->tries++;
    if (reduction->on_try != NULL) {
        reduction->on_try(reduction);
    }
    ReplayOptions options = reduction->options;
    options.relog = candidate->relog != NULL ? fileno(candidate->relog) : -1;
    Job job = {0};
    Plan *whole = reduction->whole->plan;
    Plan plan = {.job = &job,
                 .recipes.on_recipe = whole->recipes.on_recipe,
                 .saved = {options_saved_use(&options), &whole->saved.own, whole->job,
                           .log = reduction->failure->place.thread->process->file}};
    Results results = {.plan = &plan};
    Selection *everything = selection_new();
    TryOutcome outcome = TRY_IMPOSSIBLE;
    if (reduction_read_file(reduction, candidate->log, &job, everything,
                            (JobVisitor){&(Planning){candidate, &plan}, .on_call = plan_call})) {
        plan_finish(&plan);
        place_limit(candidate, &plan, &options);
        reduction->end =
            supervisor_run(&results, &options, reduction->worker, NULL, &reduction->error);
        outcome = reduction->end == REPLAY_RAN ? compare(reduction, candidate, &results) : outcome;
    }
    candidate->calls = results_call_count(&results);
    candidate->computing_calls = results.functions.computing;
    copy_list(&candidate->saved_files, &plan.saved.used);
    selection_free(everything);
    results_free(&results);
    plan_free(&plan);
    job_free(&job);
    return outcome;
}

void candidate_keep(Reduction *reduction, const Candidate *candidate) {
    reduction->calls = candidate->calls;
    reduction->computing_calls = candidate->computing_calls;
    reduction->limit_from_call = candidate->limit_from_call;
    copy_list(&reduction->saved_files, &candidate->saved_files);
    rewind(candidate->log);
    if (!reduction->keep(reduction, candidate->log)) {
        reduction->end = REPLAY_BROKEN;
    }
}

void candidate_free(Candidate *candidate) {
    if (candidate->log != NULL) {
        fclose(candidate->log);
    }
    if (candidate->relog != NULL) {
        fclose(candidate->relog);
    }
    VECTOR_FREE(&candidate->saved_files);
    log_writer_free(&candidate->writer);
}
