#include <errno.h>

#include "cli/command.h"
#include "cli/output.h"
#include "replay/supervisor.h"
#include "report/replay_report.h"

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

static ExitCode run_on_gpu(const Arguments *arguments, Results *results, Error *error) {
    const Job *job = results->plan->job;
    FILE *kernels = NULL;
    FILE *relog = NULL;
    ReplayEnd end = REPLAY_BROKEN;
    if (open_output(job, arguments->kernels_path, &kernels, error) &&
        open_output(job, arguments->relog_path, &relog, error)) {
        ReplayOptions options = arguments->replay;
        options.relog = relog != NULL ? fileno(relog) : -1;
        end = supervisor_run(results, &options, worker_main, kernels, error);
    }
    bool written = close_output(kernels, arguments->kernels_path, error);
    written &= close_output(relog, arguments->relog_path, error);
    if (end == REPLAY_UNAVAILABLE) {
        error_format(error, "%s\nreplay --dry-run shows the plan, and needs no GPU or cuDNN",
                     error->message);
        return EXIT_NO_GPU;
    }
    return end == REPLAY_RAN && written ? EXIT_DONE : EXIT_BAD_INPUT;
}

static ExitCode gather_results(const Arguments *arguments, Results *results, Error *error) {
    Plan *plan = results->plan;
    if (!job_read(plan->job, arguments->logs.items, arguments->logs.count, arguments->selection,
                  (JobVisitor){plan, plan_add_call, .assembly_in_any_order = true}, error)) {
        return EXIT_BAD_INPUT;
    }
    // A plan that is all skips has its answer without a GPU.
    if (!arguments->dry_run && plan_has_work(plan)) {
        return run_on_gpu(arguments, results, error);
    }
    PlanCursor cursor = {0};
    while (plan_next(plan, &cursor)) {
        results_add(results, &cursor.step, NULL);
    }
    VECTOR_FREE(&cursor.addresses);
    *error = plan->error;
    return plan->failed ? EXIT_BAD_INPUT : EXIT_DONE;
}

static ExitCode exit_code_of(const Results *results) {
    if (results->outcomes[OUTCOME_FAILED] + results->outcomes[OUTCOME_REPRODUCED] > 0) {
        return EXIT_CALL_FAILED;
    }
    bool incomplete = results->outcomes[OUTCOME_SKIPPED] > 0 || results->functions.total == 0;
    return incomplete ? EXIT_INCOMPLETE : EXIT_DONE;
}

static ExitCode run(const Arguments *arguments) {
    if (arguments->dry_run && (arguments->kernels_path != NULL || arguments->relog_path != NULL ||
                               arguments->replay.verify)) {
        complain("--kernels, --relog and --verify-log need a real replay; leave out --dry-run");
        return EXIT_BAD_INPUT;
    }
    Job job = {.on_progress = progress_on_terminal()};
    Plan plan = {.job = &job, .keep_logged_calls = arguments->replay.verify};
    Results results = {.plan = &plan, .dry_run = arguments->dry_run};
    Error error;
    ExitCode code = gather_results(arguments, &results, &error);
    if (code != EXIT_DONE) {
        complain("%s", error.message);
    } else {
        code = exit_code_of(&results);
        if (arguments->json) {
            replay_write_json(stdout, &results);
        } else {
            replay_write_text(stdout, &results, arguments->all);
        }
    }
    results_free(&results);
    plan_free(&plan);
    job_free(&job);
    return code;
}

const Command command_replay = {
    .name = "replay",
    .bit = FOR_REPLAY,
    .purpose = "Reissue the logged calls on this GPU, and compare the outcome with the log's",
    .examples = "  cudnnlog replay cudnn.log\n"
                "  cudnnlog replay --dry-run cudnn.log\n"
                "  cudnnlog replay --cudnn ~/venv --last 1 cudnn.log\n",
    .run = run,
};
