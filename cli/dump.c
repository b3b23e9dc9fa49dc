#include <unistd.h>

#include "cli/command.h"
#include "model/job.h"
#include "report/dump.h"

typedef struct {
    const Job *job;
    bool json;
    Arena scratch;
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

static ExitCode run(const Arguments *arguments) {
    // On a terminal, the calls themselves show the progress.
    Job job = {.on_progress = isatty(STDOUT_FILENO) ? NULL : progress_on_terminal()};
    Dump dump = {.job = &job, .json = arguments->json};
    Error error;
    bool read = job_read(&job, arguments->logs.items, arguments->logs.count, arguments->selection,
                         (JobVisitor){&dump, .on_call = write_call}, &error);
    if (!read) {
        complain("%s", error.message);
    } else {
        complain_of_damage(&job);
    }
    arena_free(&dump.scratch);
    job_free(&job);
    return read ? EXIT_DONE : EXIT_BAD_INPUT;
}

const Command command_dump = {
    .name = "dump",
    .bit = FOR_DUMP,
    .purpose = "Print the calls, one a line",
    .examples = "  cudnnlog dump --last 5 cudnn.log\n"
                "  cudnnlog dump --json --match BackwardFilter cudnn.log.zst\n",
    .run = run,
};
