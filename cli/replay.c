#include "cli/output.h"
#include "cli/replaying.h"
#include "replay/actions/check_plan.h"
#include "replay/sweep/errata.h"
#include "report/page/ticket.h"
#include "report/replay/measurements_report.h"
#include "report/replay/replay_report.h"

static ExitCode gather_results(const Arguments *arguments, JobVisitor visitor, Results *results,
                               size_t *count, Error *error) {
    Plan *plan = results->plan;
    if (!job_read(plan->job, arguments->logs.items, arguments->logs.count, arguments->selection,
                  visitor, error)) {
        return EXIT_BAD_INPUT;
    }
    if (!selection_check_not_empty(arguments->selection, error)) {
        complain("%s", error->message);
    }
    if (arguments->errata_path != NULL &&
        !output_is_possible(plan->job, arguments->errata_path, error)) {
        return EXIT_BAD_INPUT;
    }
    plan_finish(plan);
    // A plan that is all skips has its answer without a GPU.
    if (!arguments->dry_run && plan_has_work(plan)) {
        ExitCode code = EXIT_DONE;
        for (size_t i = 0; i < *count && code == EXIT_DONE; i++) {
            code = replay_on_gpu(
                arguments, arguments->libraries.count > 0 ? arguments->libraries.items[i] : NULL,
                &results[i], error);
        }
        if (code == EXIT_NO_GPU) {
            error_format(error, "%s\nreplay --dry-run shows the plan, and needs no GPU or cuDNN",
                         error->message);
        }
        return code;
    }
    *count = 1;
    return replay_on_paper(results, error);
}

// A file that is there already stays as it is if there is nothing to block.
static bool write_errata(const char *path, Results *results, Errata *errata, Error *error) {
    *errata = errata_of_results(results);
    errata->path = path;
    results->errata = errata;
    Output output;
    if (errata->rules.count == 0) {
        return true;
    }
    if (!output_open(&output, path, error)) {
        return false;
    }
    errata_write_file(output.file, &errata->rules);
    return output_keep(&output, results->plan->job, error);
}

static ExitCode exit_code_of(const Results *results, size_t count) {
    ExitCode code = EXIT_DONE;
    for (const Results *one = results; one < results + count; one++) {
        if (results_have_failure(one)) {
            return EXIT_CALL_FAILED;
        }
        code = one->outcomes[OUTCOME_SKIPPED] > 0 || one->functions.total == 0 ? EXIT_INCOMPLETE
                                                                               : code;
    }
    return code;
}

// Why the options do not go together, or NULL.
static const char *conflict_in(const Arguments *arguments) {
    const ReplayOptions *replay = &arguments->replay;
    bool writes_files = arguments->kernels_path != NULL || arguments->relog_path != NULL;
    if (arguments->json && arguments->html) {
        return "--json and --html cannot be given together";
    }
    if (arguments->errata_path != NULL && (arguments->dry_run || arguments->libraries.count > 1)) {
        return "--errata needs a real replay under one cuDNN, since each version numbers its "
               "engines differently";
    }
    if (arguments->errata_path != NULL && (replay->stress || replay->limits_memory)) {
        return "--errata cannot check other engines under --stress or --free-memory; for a failure "
               "on stress data, give that data's name with --fill";
    }
    if (arguments->dry_run && (writes_files || replay->verify)) {
        return "--kernels, --relog and --verify-log need a real replay; leave out --dry-run";
    }
    if (arguments->dry_run &&
        (replay->check || replay->bench || replay->sweep || replay->limits_memory)) {
        return "--check, --stress, --bench, --sweep and --free-memory need a real replay; leave "
               "out "
               "--dry-run";
    }
    return writes_files && (arguments->libraries.count > 1 || arguments->seeks_threshold)
               ? "--kernels and --relog are for one replay, not for several --cudnn or a search"
               : NULL;
}

static void write_report(const Arguments *arguments, Ticket *ticket, const Results *results,
                         size_t count) {
    if (ticket != NULL) {
        ticket_write(stdout, ticket, results, count, arguments->all);
        return;
    }
    if (arguments->json) {
        replay_write_json(stdout, results, count);
        return;
    }
    if (count > 1) {
        libraries_write_text(stdout, results, count);
    }
    for (size_t i = 0; i < count; i++) {
        fputs(count > 1 ? "\n" : "", stdout);
        replay_write_text(stdout, &results[i], arguments->all);
    }
}

static ExitCode run(const Arguments *arguments) {
    if (conflict_in(arguments) != NULL) {
        complain("%s", conflict_in(arguments));
        return EXIT_BAD_INPUT;
    }
    Job job = {.on_progress = progress_on_terminal()};
    Plan plan = {.job = &job,
                 .keep_logged_calls = arguments->replay.verify,
                 .unique = arguments->unique,
                 .pages_recipes = arguments->dry_run,
                 .saved.use = options_saved_use(&arguments->replay),
                 .recipes.on_recipe = check_plan_hook(&arguments->replay)};
    size_t count = arguments->libraries.count > 0 ? arguments->libraries.count : 1;
    Results *results = memory_zeroed(count, sizeof *results);
    for (size_t i = 0; i < count; i++) {
        results[i] = (Results){.plan = &plan, .dry_run = arguments->dry_run};
    }
    JobVisitor planning = {&plan, plan_add_call, .assembly_in_any_order = true, plan_observe_call};
    Ticket *ticket =
        arguments->html ? ticket_new(&job, &planning, text_string(&arguments->origin)) : NULL;
    Error error;
    ExitCode code = gather_results(arguments, ticket != NULL ? ticket_visitor(ticket) : planning,
                                   results, &count, &error);
    Errata errata = {0};
    if (code == EXIT_DONE && arguments->errata_path != NULL &&
        !write_errata(arguments->errata_path, results, &errata, &error)) {
        code = EXIT_BAD_INPUT;
    }
    if (code != EXIT_DONE) {
        complain("%s", error.message);
    } else {
        code = exit_code_of(results, count);
        write_report(arguments, ticket, results, count);
    }
    for (size_t i = 0; i < count; i++) {
        results_free(&results[i]);
    }
    free(results);
    errata_free(&errata);
    ticket_free(ticket);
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
                "  cudnnlog replay --cudnn ~/venv --last 1 cudnn.log\n"
                "  cudnnlog replay --free-memory search cudnn.log\n"
                "  cudnnlog replay --sweep --calls 16 cudnn.log\n"
                "  cudnnlog replay --sweep --errata errata.json cudnn.log\n"
                "  cudnnlog replay --check --html cudnn.log > report.html\n",
    .run = run,
};
