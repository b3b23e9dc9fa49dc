#include <errno.h>

#include "cli/options.h"

static const Command *const commands[] = {&command_summary, &command_dump,   &command_diff,
                                          &command_replay,  &command_reduce, &command_export};

static void write_overview(FILE *out) {
    fputs("Usage: cudnnlog COMMAND [OPTION]... LOG...\n\n"
          "Reads cuDNN API logs and reissues their calls on this GPU.\n"
          "A LOG is a file (plain, gzip or Zstandard), a folder of them, or - for the standard "
          "input.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->purpose);
    }
    fputs("\ncudnnlog COMMAND --help shows a command's options, and --version the version.\n", out);
}

static ExitCode run_command(const Command *command, int count, char **words) {
    Arguments arguments;
    Error error;
    ExitCode code = EXIT_DONE;
    if (!arguments_parse(command, count, words, &arguments, &error)) {
        complain("%s\nSee cudnnlog %s --help", error.message, command->name);
        code = EXIT_BAD_INPUT;
    } else if (arguments.help) {
        options_write_help(stdout, command);
    } else {
        code = command->run(&arguments);
    }
    arguments_free(&arguments);
    return code;
}

static ExitCode run(int count, char **words) {
    if (count < 2) {
        write_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    if (slice_is_any(slice_of(words[1]), "--help|-h|help")) {
        write_overview(stdout);
        return EXIT_DONE;
    }
    if (strcmp(words[1], "--version") == 0) {
        puts("cudnnlog " CUDNNLOG_VERSION);
        return EXIT_DONE;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(words[1], commands[i]->name) == 0) {
            return run_command(commands[i], count - 1, words + 1);
        }
    }
    complain("there is no command \"%s\"\nSee cudnnlog --help", words[1]);
    return EXIT_BAD_INPUT;
}

int main(int count, char **words) {
    ExitCode code = run(count, words);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("cannot write the output: %s", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    return (int)code;
}
