#include "cli/command.h"
#include "report/summary/summary_report.h"

static ExitCode run(const Arguments *arguments) {
    Job job = {.on_progress = progress_on_terminal()};
    Summary summary;
    Error error;
    bool read = job_read(&job, arguments->logs.items, arguments->logs.count, arguments->selection,
                         summary_begin(&summary, &job), &error) &&
                selection_check_not_empty(arguments->selection, &error);
    summary_finish(&summary);
    if (!read) {
        complain("%s", error.message);
    } else if (arguments->json) {
        summary_write_json(stdout, &summary);
    } else {
        summary_write_text(stdout, &summary, arguments->all);
    }
    summary_free(&summary);
    job_free(&job);
    return read ? EXIT_DONE : EXIT_BAD_INPUT;
}

const Command command_summary = {
    .name = "summary",
    .bit = FOR_SUMMARY,
    .purpose = "Say what failed, where it ran and which operations it ran",
    .examples = "  cudnnlog summary cudnn.log\n"
                "  cudnnlog summary --json logs/\n",
    .run = run,
};
