#include <signal.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/replaying.h"
#include "cli/saved_copies.h"
#include "replay/actions/check_plan.h"
#include "replay/search/reducer.h"
#include "report/replay/reduce_report.h"

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP};

// What to say if the run is interrupted. It changes only while those signals are blocked.
static Text interruption_message;
static pid_t reducing_process;

static void on_interruption(int signal) {
    if (getpid() == reducing_process) {
        ssize_t ignored =
            write(STDERR_FILENO, interruption_message.data, interruption_message.size);
        (void)ignored;
    }
    raise(signal);
}

static void hold_signals(int how) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++) {
        struct sigaction before;
        sigaddset(&set, stopping_signals[i]);
        if (sigaction(stopping_signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL) {
            sigaction(
                stopping_signals[i],
                &(struct sigaction){.sa_handler = on_interruption, .sa_flags = (int)SA_RESETHAND},
                NULL);
        }
    }
    sigprocmask(how, &set, NULL);
}

static bool copy_to_output(Reduction *reduction, FILE *log) {
    SavedCopies *copies = reduction->context;
    const char *path = copies->beside;
    Output output;
    reducing_process = getpid();
    hold_signals(SIG_BLOCK);
    bool kept = saved_copies_update(copies, &reduction->saved_files, &reduction->error) &&
                output_open(&output, path, &reduction->error);
    char bytes[64 * 1024];
    for (size_t got = 1; kept && got > 0 && !feof(log) && !ferror(log);) {
        got = fread(bytes, 1, sizeof bytes, log);
        fwrite(bytes, 1, got, output.file);
    }
    kept = kept && output_keep(&output, reduction->excerpt->job, &reduction->error);
    text_clear(&interruption_message);
    text_add(&interruption_message, "\ncudnnlog: interrupted; the smallest log so far is ");
    text_add_printable(&interruption_message, slice_of(path));
    text_add(&interruption_message, "\n");
    hold_signals(SIG_UNBLOCK);
    return kept;
}

static void show_try(const Reduction *reduction) {
    fprintf(stderr, "\r\033[Kcudnnlog: replay %s", figure_count(reduction->tries).text);
    if (reduction->calls > 0) {
        fprintf(stderr, ", down to %s calls", figure_count(reduction->calls).text);
    }
}

static void explain_no_failure(const Results *whole) {
    const Result *logged = &whole->logged_failure;
    if (whole->plan->job->environment.remade == REMADE_FROM_MESSAGE) {
        complain("cuDNN's log of the message's call holds no call that fails here, so nothing was "
                 "written\nreplay and export --to c take the message as it is");
        return;
    }
    if (!whole->met_logged_failure) {
        complain("no call fails here%s, so there is nothing to reduce\n"
                 "dump --raw with a selection cuts a log down without replaying it",
                 whole->outcomes[OUTCOME_SKIPPED] > 0 ? " (replay lists some that were skipped)"
                                                      : "");
        return;
    }
    unsigned long long number = logged->place.number;
    if (logged->outcome == OUTCOME_SKIPPED) {
        complain("the log's failure cannot be replayed, so nothing was written\n%s (call %llu): %s",
                 logged->place.function->name, number, logged->message);
        return;
    }
    Error advice = {""};
    if (whole->plan->job->environment.has_records) {
        error_format(&advice, "; dump --raw --calls %llu cuts the log down without replaying it",
                     number);
    }
    complain(
        "the log's failure does not come back here, so nothing was written\n%s (call %llu) %s\n"
        "--free-memory search, --check or --stress may bring it back%s",
        logged->place.function->name, number, logged->message, advice.message);
}

static ExitCode run(const Arguments *arguments);

// A message has no records to cut, so cuDNN's own log of its replay is reduced in its place.
static ExitCode reduce_log_of_replay(const Arguments *arguments, Reduction *reduction) {
    FILE *log = reduction_log_replay(reduction);
    ExitCode code = reduction->end == REPLAY_UNAVAILABLE ? EXIT_NO_GPU : EXIT_BAD_INPUT;
    if (reduction->end == REPLAY_RAN) {
        const char *path = arena_printf(&reduction->arena, "/proc/self/fd/%d", fileno(log));
        Arguments of_log = *arguments;
        of_log.logs.items = &path;
        of_log.logs.count = 1;
        of_log.selection = selection_new();
        of_log.limit_from_call = 0;
        code = run(&of_log);
        selection_free(of_log.selection);
    } else {
        complain("%s", reduction->error.message);
    }
    if (log != NULL) {
        fclose(log);
    }
    reduction_free(reduction);
    return code;
}

static ExitCode reduce(const Arguments *arguments, Excerpt *excerpt, const Results *whole) {
    bool on_terminal = isatty(STDERR_FILENO);
    SavedCopies copies = {excerpt->job, .beside = arguments->output_path};
    Reduction reduction = {excerpt,           whole,          reduction_choose_failure(whole),
                           worker_main,       copy_to_output, on_terminal ? show_try : NULL,
                           .context = &copies};
    if (reduction.failure == NULL) {
        explain_no_failure(whole);
        return EXIT_NOTHING_TO_REDUCE;
    }
    if (!reduction_has_records(&reduction)) {
        return reduce_log_of_replay(arguments, &reduction);
    }
    // The sizes at which stress data brings a bug out are a part of the finding.
    reduction_run(&reduction,
                  arguments->shapes || whole->options.stress || whole->options.data != DATA_MILD);
    fputs(on_terminal ? "\r\033[K" : "", stderr);
    ExitCode code = EXIT_DONE;
    if (reduction.end != REPLAY_RAN) {
        complain("%s", reduction.error.message);
        code = reduction.end == REPLAY_UNAVAILABLE ? EXIT_NO_GPU : EXIT_BAD_INPUT;
    } else if (reduction.calls == 0) {
        complain("%s (call %llu) %s\nIt failed so only once, and nothing was written; --repeat N "
                 "makes each call N times",
                 reduction.failure->place.function->name,
                 (unsigned long long)reduction.failure->place.number, reduction.failure->message);
        code = EXIT_NOTHING_TO_REDUCE;
    } else {
        (arguments->json ? reduce_write_json : reduce_write_text)(stdout, &reduction,
                                                                  arguments->output_path);
    }
    saved_copies_free(&copies);
    reduction_free(&reduction);
    return code;
}

typedef struct {
    Plan plan;
    Excerpt excerpt;
} Reading;

static bool add_to_plan(void *context, const Call *call) {
    return plan_add_call(&((Reading *)context)->plan, call);
}

static void add_to_excerpt(void *context, const Call *call) {
    excerpt_add(&((Reading *)context)->excerpt, call);
}

static ExitCode confirm_failure(const Arguments *arguments, Reading *reading, Results *whole,
                                Error *error) {
    Job *job = reading->plan.job;
    JobVisitor visitor = {reading, add_to_plan, .on_any_call = add_to_excerpt, .keeps_raw = true};
    if (!job_read(job, arguments->logs.items, arguments->logs.count, arguments->selection, visitor,
                  error) ||
        !selection_check_not_empty(arguments->selection, error) ||
        !output_is_possible(job, arguments->output_path, error)) {
        return EXIT_BAD_INPUT;
    }
    if (!excerpt_finish(&reading->excerpt)) {
        *error = reading->excerpt.error;
        return EXIT_BAD_INPUT;
    }
    complain_of_damage(job);
    plan_finish(&reading->plan);
    ExitCode code =
        plan_has_work(&reading->plan)
            ? replay_on_gpu(arguments,
                            arguments->libraries.count > 0 ? arguments->libraries.items[0] : NULL,
                            whole, error)
            : replay_on_paper(whole, error);
    if (code == EXIT_NO_GPU) {
        error_format(error, "%s\ndump --raw with a selection cuts a log down, and needs no GPU",
                     error->message);
    }
    return code;
}

static const char *conflict_in(const Arguments *arguments) {
    if (arguments->output_path == NULL || !output_is_a_file(arguments->output_path)) {
        return "reduce needs -o FILE, a plain file that it writes the smaller log to";
    }
    return arguments->libraries.count > 1 ? "reduce takes one --cudnn" : NULL;
}

static ExitCode run(const Arguments *arguments) {
    if (conflict_in(arguments) != NULL) {
        complain("%s", conflict_in(arguments));
        return EXIT_BAD_INPUT;
    }
    Job job = {.on_progress = progress_on_terminal()};
    Reading reading = {{.job = &job,
                        .unique = arguments->replay.stress,
                        .saved.use = options_saved_use(&arguments->replay),
                        .recipes.on_recipe = check_plan_hook(&arguments->replay)},
                       {&job, arguments->selection, .wanted = plan_takes_call}};
    Results whole = {.plan = &reading.plan};
    Error error;
    ExitCode code = confirm_failure(arguments, &reading, &whole, &error);
    if (code == EXIT_DONE) {
        code = reduce(arguments, &reading.excerpt, &whole);
    } else {
        complain("%s", error.message);
    }
    results_free(&whole);
    excerpt_free(&reading.excerpt);
    plan_free(&reading.plan);
    job_free(&job);
    return code;
}

const Command command_reduce = {
    .name = "reduce",
    .bit = FOR_REDUCE,
    .usage = "LOG... -o FILE",
    .purpose = "Find the smallest log that fails here in the same way",
    .examples = "  cudnnlog reduce cudnn.log -o small.log\n"
                "  cudnnlog reduce --shapes cudnn.log -o small.log\n"
                "  cudnnlog reduce --stress cudnn.log -o small.log\n"
                "  cudnnlog reduce --free-memory search cudnn.log -o small.log\n",
    .run = run,
};
