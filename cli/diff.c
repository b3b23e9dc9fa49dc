#include <sys/stat.h>

#include "cli/command.h"
#include "report/diff/diff_report.h"

static bool read_sides(const Arguments *arguments, Sides *sides, Error *error) {
    if (!sides_read(sides, arguments->logs.items, arguments->logs.count, arguments->selection,
                    progress_on_terminal(), error)) {
        return false;
    }
    if (sides->outlines_attention || !sides_spell_attention_differently(sides)) {
        return true;
    }
    for (size_t i = 0; i < arguments->logs.count; i++) {
        struct stat status;
        if (stat(arguments->logs.items[i], &status) != 0 ||
            !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
            return FAIL(error,
                        "comparing the frontend's attention with cuDNN's takes two readings, so "
                        "no log can be a pipe; save it to a file");
        }
    }
    sides_free(sides);
    *sides = (Sides){.outlines_attention = true};
    return read_sides(arguments, sides, error);
}

static ExitCode run(const Arguments *arguments) {
    if (arguments->json && arguments->html) {
        complain("--json and --html cannot be given together");
        return EXIT_BAD_INPUT;
    }
    Sides sides = {0};
    Error error;
    if (!read_sides(arguments, &sides, &error)) {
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
