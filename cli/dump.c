#include <unistd.h>

#include "analysis/flow/excerpt.h"
#include "cli/command.h"
#include "model/job/job.h"
#include "report/calls/dump.h"
#include "report/calls/explained_calls.h"

typedef struct {
    Job *job;
    bool json;
    Arena scratch;
    LogWriter writer;
    uint64_t without_records;
} Dump;

static bool write_call(void *context, const Call *call) {
    Dump *dump = context;
    if (dump->json) {
        dump_json(stdout, call, &dump->scratch);
    } else {
        dump_text(stdout, call, dump->job->files.count > 1, &dump->scratch);
    }
    return !ferror(stdout);
}

static bool write_raw_call(void *context, const Call *call) {
    Dump *dump = context;
    CallTag tag = call_tag(call, 0);
    dump->without_records += call->origin != ORIGIN_LOG;
    if (call->raw.size > 0) {
        log_writer_add(&dump->writer, &tag,
                       slice_skip(text_slice(&call->raw), call->borrowed_size));
    }
    return !ferror(stdout);
}

static bool write_excerpt(Dump *dump, const Arguments *arguments, Error *error) {
    Excerpt excerpt = {dump->job, .selection = arguments->selection};
    bool written =
        job_read(dump->job, arguments->logs.items, arguments->logs.count, arguments->selection,
                 (JobVisitor){&excerpt, .on_any_call = excerpt_add, .keeps_raw = true}, error);
    uint64_t count = written ? excerpt_write(&excerpt, &dump->writer) : 0;
    if (excerpt.failed) {
        *error = excerpt.error;
        written = false;
    } else if (written && count + excerpt.without_records == 0 &&
               selection_check_not_empty(arguments->selection, error)) {
        complain("no call is selected; a cudnnGetErrorString comes with the call that it is about");
    }
    dump->without_records = excerpt.without_records;
    excerpt_free(&excerpt);
    return written;
}

static bool write_explained(Job *job, const Arguments *arguments, Error *error) {
    ExplainedCalls calls = {job, .form = arguments->indent ? EXPLAIN_INDENTED
                                         : arguments->json ? EXPLAIN_BRIEF_JSON
                                                           : EXPLAIN_BRIEF};
    JobVisitor visitor = {&calls, explained_calls_add, .on_any_call = explained_calls_observe};
    job->on_progress = progress_on_terminal();
    bool written = job_read(job, arguments->logs.items, arguments->logs.count, arguments->selection,
                            visitor, error) &&
                   explained_calls_write(stdout, &calls, error);
    explained_calls_free(&calls);
    return written;
}

static bool write_calls(Dump *dump, const Arguments *arguments, Error *error) {
    if (arguments->brief || arguments->indent) {
        return write_explained(dump->job, arguments, error);
    }
    if (arguments->raw && !selection_is_everything(arguments->selection)) {
        return write_excerpt(dump, arguments, error);
    }
    JobVisitor visitor = {dump, arguments->raw ? write_raw_call : write_call,
                          .keeps_raw = arguments->raw};
    return job_read(dump->job, arguments->logs.items, arguments->logs.count, arguments->selection,
                    visitor, error);
}

// Why the options do not go together, or NULL.
static const char *conflict_in(const Arguments *arguments) {
    if (arguments->json && arguments->raw) {
        return "--json and --raw cannot be given together";
    }
    if (arguments->json && arguments->indent) {
        return "--json and --indent cannot be given together";
    }
    return arguments->brief + arguments->indent + arguments->raw > 1
               ? "give only one of --brief, --indent and --raw"
               : NULL;
}

static ExitCode run(const Arguments *arguments) {
    if (conflict_in(arguments) != NULL) {
        complain("%s", conflict_in(arguments));
        return EXIT_BAD_INPUT;
    }
    // The default buffer of 4 KiB costs a system call for nearly every line.
    static char buffer[256 * 1024];
    if (!isatty(STDOUT_FILENO)) {
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    }
    // On a terminal, the calls themselves show the progress.
    Job job = {.on_progress = isatty(STDOUT_FILENO) ? NULL : progress_on_terminal()};
    Dump dump = {.job = &job, .json = arguments->json, .writer.out = stdout};
    Error error;
    bool read = write_calls(&dump, arguments, &error);
    if (read && dump.without_records > 0) {
        read = dump.writer.lines > 0 || FAIL(&error,
                                             "%s has no records to write; "
                                             "replay and export --to c take it as it is",
                                             job.environment.other_source);
    }
    if (read && dump.without_records > 0) {
        complain("the calls in %s have no records, and are left out", job.environment.other_source);
    }
    if (read && arguments->raw) {
        log_writer_finish(&dump.writer, &job.environment);
    }
    fflush(stdout); // The messages come last, even where both streams go to one file.
    if (!read || !selection_check_not_empty(arguments->selection, &error)) {
        complain("%s", error.message);
    }
    if (read) {
        complain_of_damage(&job);
    }
    log_writer_free(&dump.writer);
    arena_free(&dump.scratch);
    job_free(&job);
    return read ? EXIT_DONE : EXIT_BAD_INPUT;
}

const Command command_dump = {
    .name = "dump",
    .bit = FOR_DUMP,
    .purpose = "Print the calls, one a line",
    .examples = "  cudnnlog dump --brief --last 5 cudnn.log\n"
                "  cudnnlog dump --indent --kind convolution --last 1 cudnn.log\n"
                "  cudnnlog dump --json --match BackwardFilter cudnn.log.zst\n"
                "  cudnnlog dump --raw --last 1 cudnn.log > small.log\n",
    .run = run,
};
