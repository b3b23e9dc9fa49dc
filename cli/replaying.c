#include "cli/replaying.h"

#include <errno.h>
#include <unistd.h>

#include "cli/output.h"
#include "replay/search/threshold.h"
#include "replay/sweep/choices.h"

static bool open_output(const Job *job, const char *path, FILE **file, Error *error) {
    if (path == NULL) {
        return true;
    }
    if (output_is_input(job, path)) {
        return FAIL(error, "%s is the log being replayed, and is not written over", path);
    }
    *file = fopen(path, "we");
    return *file != NULL || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

static bool close_output(FILE *file, const char *path, Error *error) {
    bool failed_before = file != NULL && ferror(file);
    return file == NULL || (fclose(file) == 0 && !failed_before) ||
           FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

// A search starts at the log's failure, unless it is told where.
bool replay_find_limit_start(const Arguments *arguments, Plan *plan, uint64_t *offset,
                             Error *error) {
    const FailureList *failures = &plan->job->failures.failures;
    if (arguments->limit_from_call != 0) {
        return plan_find_call(plan, NULL, arguments->limit_from_call, offset) ||
               FAIL(error, "--free-memory-from: no call from %s on is replayed",
                    figure_count(arguments->limit_from_call).text);
    }
    if (!arguments->seeks_threshold || failures->count == 0 ||
        !plan_find_call(plan, failures->items[0].place.thread->process->file,
                        failures->items[0].place.number, offset)) {
        *offset = 0;
    }
    return true;
}

static void show_sweep(const Results *results) {
    size_t begun = 0;
    Sweep sweep = {0};
    while (results_next_sweep(results, &sweep)) {
        begun++;
    }
    progress_of_sweep(begun, results->steps_to_sweep, results->trials.count);
}

ExitCode replay_on_gpu(const Arguments *arguments, const char *library, Results *results,
                       Error *error) {
    ReplayOptions options = arguments->replay;
    options.cudnn = library;
    const Job *job = results->plan->job;
    FILE *kernels = NULL;
    FILE *relog = NULL;
    ReplayEnd end = REPLAY_BROKEN;
    if (options.sweep && isatty(STDERR_FILENO)) {
        results->steps_to_sweep = sweep_count_steps(results->plan);
        results->on_trial = show_sweep;
    }
    if (replay_find_limit_start(arguments, results->plan, &options.limit_from, error) &&
        open_output(job, arguments->kernels_path, &kernels, error) &&
        open_output(job, arguments->relog_path, &relog, error)) {
        options.relog = relog != NULL ? fileno(relog) : -1;
        end = arguments->seeks_threshold
                  ? threshold_search(results, &options, worker_main, error)
                  : supervisor_run(results, &options, worker_main, kernels, error);
    }
    progress_clear();
    bool written = close_output(kernels, arguments->kernels_path, error);
    written &= close_output(relog, arguments->relog_path, error);
    if (end == REPLAY_UNAVAILABLE) {
        return EXIT_NO_GPU;
    }
    return end == REPLAY_RAN && written ? EXIT_DONE : EXIT_BAD_INPUT;
}

ExitCode replay_on_paper(Results *results, Error *error) {
    Plan *plan = results->plan;
    PlanCursor cursor = {0};
    while (plan_next(plan, &cursor)) {
        results_add(results, &cursor.step, NULL);
    }
    VECTOR_FREE(&cursor.addresses);
    *error = plan->error;
    return plan->failed ? EXIT_BAD_INPUT : EXIT_DONE;
}
