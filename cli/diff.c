#include <sys/stat.h>

#include "cli/diff_bench.h"
#include "report/diff/diff_report.h"

static bool check_no_pipes(const Arguments *arguments, const char *purpose, Error *error) {
    for (size_t i = 0; i < arguments->logs.count; i++) {
        const char *path = arguments->logs.items[i];
        struct stat status;
        if (strcmp(path, "-") == 0 ||
            (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))) {
            return FAIL(error, "%s takes two readings, so no log can be a pipe; save it to a file",
                        purpose);
        }
    }
    return true;
}

static bool read_sides(const Arguments *arguments, Sides *sides, Error *error) {
    if (!sides_read(sides, arguments->logs.items, arguments->logs.count, arguments->selection,
                    progress_on_terminal(), error)) {
        return false;
    }
    if (sides->outlines_attention || !sides_spell_attention_differently(sides)) {
        return true;
    }
    if (!check_no_pipes(arguments, "comparing the frontend's attention with cuDNN's", error)) {
        return false;
    }
    sides_free(sides);
    *sides = (Sides){.outlines_attention = true};
    return read_sides(arguments, sides, error);
}

static bool check_options(const Arguments *arguments, Error *error) {
    if (arguments->json && arguments->html) {
        return FAIL(error, "--json and --html cannot be given together");
    }
    if (!arguments->replay.bench) {
        return (arguments->libraries.count == 0 && arguments->replay.device == 0) ||
               FAIL(error, "--cudnn and --device need --bench");
    }
    if (arguments->libraries.count > 1) {
        return FAIL(error, "diff takes one --cudnn; replay --bench compares several");
    }
    return check_no_pipes(arguments, "--bench", error);
}

static ExitCode write_report(const Arguments *arguments, const Comparison *comparison) {
    if (arguments->json) {
        diff_write_json(stdout, comparison);
    } else if (arguments->html) {
        diff_write_html(stdout, text_string(&arguments->origin), comparison);
    } else {
        diff_write_text(stdout, comparison, arguments->all);
    }
    return comparison_differs(comparison) ? EXIT_DIFFERENT
           : comparison->is_cut_short     ? EXIT_INCOMPLETE
                                          : EXIT_DONE;
}

static ExitCode run(const Arguments *arguments) {
    Sides sides = {0};
    Error error;
    if (!check_options(arguments, &error) || !read_sides(arguments, &sides, &error)) {
        complain("%s", error.message);
        sides_free(&sides);
        return EXIT_BAD_INPUT;
    }
    Comparison comparison = comparison_of(&sides);
    Times times = {0};
    ExitCode code = EXIT_DONE;
    if (arguments->replay.bench) {
        // The first two groups are timed, or two logs of the only group.
        bool differs = comparison_differs(&comparison);
        const size_t members[] = {comparison.groups.items[0].members.items[0],
                                  comparison.groups.items[differs].members.items[!differs]};
        code = diff_bench(arguments, &sides, members, &times, &error);
        comparison.times = &times;
    }
    if (code == EXIT_DONE) {
        code = write_report(arguments, &comparison);
    } else {
        complain("%s", error.message);
    }
    times_free(&times);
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
                "  cudnnlog diff --bench works.log fails.log\n"
                "  cudnnlog diff --html works.log fails.log > diff.html\n",
    .run = run,
};
