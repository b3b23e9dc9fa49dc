#include <errno.h>
#include <unistd.h>

#include "cli/command_table.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/notices.h"
#include "cli/option_table.h"
#include "cli/options.h"
#include "cli/suggestion.h"
#include "cli/version.h"
#include "record/program.h"

static const Command *command_named(const char *name) {
    FOR_EACH_COMMAND (command) {
        if (strcmp(name, command->name) == 0) {
            return command;
        }
    }
    return NULL;
}

static ExitCode run_command(const Command *command, int count, char **words) {
    Arguments arguments;
    Error error;
    ExitCode code = EXIT_DONE;
    if (!arguments_parse(command, count, words, &arguments, &error)) {
        complain("%s\nSee cudnnlog %s --help", error.message, command->name);
        code = command == &command_record ? (ExitCode)RECORDER_FAILED : EXIT_BAD_INPUT;
    } else if (arguments.help) {
        help_write_command(stdout, command);
    } else {
        code = command->run(&arguments);
    }
    arguments_free(&arguments);
    return code;
}

static ExitCode refuse(const char *word) {
    Slice typed = slice_of(word);
    bool is_option = slice_take(&typed, "-");
    Suggestion suggestion = {.typed = slice_without_prefix(typed, "-")};
    FOR_EACH_COMMAND (command) {
        suggestion_offer(&suggestion, command->name);
    }
    for (const Option *option = program_options; option->name != NULL; option++) {
        suggestion_offer(&suggestion, option->name);
    }
    Error advice = {""};
    if (!is_option && access(word, R_OK) == 0) {
        error_format(&advice, "; did you mean cudnnlog summary %s?", word);
    } else if (suggestion.best != NULL) {
        error_format(&advice, "; did you mean %s%s?",
                     command_named(suggestion.best) != NULL ? "" : "--", suggestion.best);
    }
    complain("there is no %s \"%s\"%s\nSee cudnnlog --help", is_option ? "option" : "command", word,
             advice.message);
    return EXIT_BAD_INPUT;
}

static ExitCode run(int count, char **words) {
    if (count < 2) {
        help_write_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    const Command *command = command_named(words[1]);
    if (command != NULL) {
        return run_command(command, count - 1, words + 1);
    }
    const char *next = count > 2 ? words[2] : "";
    if (slice_is_any(slice_of(words[1]), "--help|-h|help")) {
        command = command_named(next);
        if (command != NULL) {
            help_write_command(stdout, command);
        } else {
            help_write_overview(stdout);
        }
    } else if (strcmp(words[1], "--version") == 0) {
        version_write(stdout);
    } else if (strcmp(words[1], "--notices") == 0) {
        notices_write(stdout);
    } else if (strcmp(words[1], "--manual") == 0) {
        help_write_manual(stdout);
    } else if (strcmp(words[1], "--completion") != 0 &&
               !slice_starts_with(slice_of(words[1]), "--completion=")) {
        return refuse(words[1]);
    } else if (!completion_write(stdout, strchr(words[1], '=') != NULL ? strchr(words[1], '=') + 1
                                                                       : next)) {
        complain("--completion needs bash or zsh");
        return EXIT_BAD_INPUT;
    }
    return EXIT_DONE;
}

int main(int count, char **words) {
    ExitCode code = run(count, words);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("cannot write the output: %s", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return (int)code;
}
