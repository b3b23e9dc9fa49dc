#include "cli/command.h"
#include "report/diff/diff_report.h"

static ExitCode run(const Arguments *arguments) {
    if (arguments->json && arguments->html) {
        complain("--json and --html cannot be given together");
        return EXIT_BAD_INPUT;
    }
    Sides sides = {0};
    Error error;
    if (!sides_read(&sides, arguments->logs.items, arguments->logs.count, arguments->selection,
                    progress_on_terminal(), &error)) {
        complain("%s", error.message);
        sides_free(&sides);
        return EXIT_BAD_INPUT;
    }
    Comparison comparison = comparison_of(&sides);
    if (arguments->json) {
        diff_write_json(stdout, &comparison);
    } else if (arguments->html) {
        diff_write_html(stdout, &comparison);
    } else {
        diff_write_text(stdout, &comparison, arguments->all);
    }
    ExitCode code = comparison_differs(&comparison) ? EXIT_DIFFERENT
                    : comparison.is_cut_short       ? EXIT_INCOMPLETE
                                                    : EXIT_DONE;
    comparison_free(&comparison);
    sides_free(&sides);
    return code;
}

const Command command_diff = {
    .name = "diff",
    .bit = FOR_DIFF,
    .purpose = "Say what differs between machines, runs or ranks",
    .examples = "  cudnnlog diff works.log fails.log\n"
                "  cudnnlog diff logs/          # the processes of one job\n"
                "  cudnnlog diff --html works.log fails.log > diff.html\n",
    .run = run,
};
