#include "cli/help.h"

#include "cli/command_table.h"
#include "cli/option_table.h"

#define PURPOSE "Reads cuDNN API logs and reissues their calls on this GPU."
#define WHAT_A_LOG_IS                                                                              \
    "A LOG is a file, a folder or an archive, or - for the standard input. It may be "             \
    "compressed.\n"                                                                                \
    "A computing call runs an operation on tensors, as cudnnBackendExecute does. The other "       \
    "calls\n"                                                                                      \
    "are set-up calls: they make handles, descriptors and plans, or ask what cuDNN supports."

static const char *usage_of(const Command *command) {
    return command->usage != NULL ? command->usage : "LOG...";
}

static void add_spelling(Text *text, const Option *option) {
    if (option->letter != '\0') {
        text_printf(text, "-%c, ", option->letter);
    }
    text_printf(text, "--%s%s%s", option->name, option->value != NULL ? " " : "",
                option->value != NULL ? option->value : "");
}

void help_write_overview(FILE *out) {
    fputs("Usage: cudnnlog COMMAND [OPTION]... LOG...\n\n" PURPOSE "\n" WHAT_A_LOG_IS
          "\n\nCommands:\n",
          out);
    FOR_EACH_COMMAND (command) {
        fprintf(out, "  %-9s %s\n", command->name, command->purpose);
    }
    fputs("\nOptions:\n", out);
    for (const Option *option = program_options; option->name != NULL; option++) {
        Text spelling = {0};
        add_spelling(&spelling, option);
        fprintf(out, "  %-19s %s\n", text_string(&spelling), option->help);
        text_free(&spelling);
    }
    fputs("\ncudnnlog COMMAND --help shows a command's options and examples.\n", out);
}

void help_write_command(FILE *out, const Command *command) {
    fprintf(out, "Usage: cudnnlog %s [OPTION]... %s\n\n%s.\n\nOptions:\n", command->name,
            usage_of(command), command->purpose);
    FOR_EACH_OPTION (option, command) {
        Text spelling = {0};
        add_spelling(&spelling, option);
        fprintf(out, "  %-23s %s\n", text_string(&spelling), option->help);
        text_free(&spelling);
    }
    fprintf(out, "\nExamples:\n%s", command->examples);
}

static void write_roff(FILE *out, const char *text) {
    for (; *text != '\0'; text++) {
        fprintf(out, *text == '-' ? "\\-" : *text == '\\' ? "\\e" : "%c", *text);
    }
}

static void write_roff_option(FILE *out, const Option *option) {
    Text spelling = {0};
    add_spelling(&spelling, option);
    fputs(".TP\n.B \"", out);
    write_roff(out, text_string(&spelling));
    fputs("\"\n", out);
    write_roff(out, option->help);
    fputs(".\n", out);
    text_free(&spelling);
}

void help_write_manual(FILE *out) {
    fputs(".TH CUDNNLOG 1 \"\" \"cudnnlog " CUDNNLOG_VERSION "\"\n"
          ".SH NAME\ncudnnlog \\- read, compare, replay and record cuDNN API logs\n.SH "
          "SYNOPSIS\n.nf\n",
          out);
    FOR_EACH_COMMAND (command) {
        fprintf(out, "\\fBcudnnlog %s\\fR [OPTION]... ", command->name);
        write_roff(out, usage_of(command));
        fputs("\n", out);
    }
    fputs(".fi\n.SH DESCRIPTION\n" PURPOSE "\n", out);
    write_roff(out, WHAT_A_LOG_IS "\n");
    for (const Option *option = program_options; option->name != NULL; option++) {
        write_roff_option(out, option);
    }
    fputs(".SH COMMANDS\n", out);
    FOR_EACH_COMMAND (command) {
        fprintf(out, ".SS %s\n%s.\n", command->name, command->purpose);
        FOR_EACH_OPTION (option, command) {
            write_roff_option(out, option);
        }
        fputs(".PP\n.EX\n", out);
        write_roff(out, command->examples);
        fputs(".EE\n", out);
    }
    fputs(".SH EXIT STATUS\n"
          ".TP\n0\nDone.\n"
          ".TP\n1\nreplay: a call failed here. diff: the logs differ. reduce: no call fails here.\n"
          ".TP\n2\nWrong usage, input that cannot be read, or output that cannot be written.\n"
          ".TP\n3\nNo GPU or no cuDNN to replay on.\n"
          ".TP\n4\nreplay: nothing failed, but a call was skipped or there was none.\n"
          "diff: no difference was found, but the comparison was cut short.\n"
          ".PP\nrecord ends as its command did, and uses 125 to 127 for itself, as\n.BR env "
          "(1)\ndoes.\n"
          ".SH ENVIRONMENT\n"
          ".TP\n.B NO_COLOR\nSwitches colour off.\n"
          ".TP\n.B TMPDIR\nThe folder for temporary files, which a long log needs.\n"
          ".SH SEE ALSO\nThe manual, in share/doc/cudnnlog.\n",
          out);
}
