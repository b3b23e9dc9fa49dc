#include "cli/completion.h"

#include "cli/command_table.h"
#include "cli/option_table.h"

static bool takes_path(const Option *option) {
    return option->value != NULL && slice_is_any(slice_of(option->value), "FILE|PATH|DIR");
}

static void write_bash_values(FILE *out, const Option *option) {
    if (option->value == NULL || takes_path(option)) {
        return;
    }
    fprintf(out,
            "    --%s) compopt +o default 2>/dev/null; COMPREPLY=($(compgen -W '%s' -- "
            "\"$word\")); return ;;\n",
            option->name, option->choices != NULL ? option->choices : "");
}

static void write_bash(FILE *out) {
    fputs("_cudnnlog() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} options\n"
          "    COMPREPLY=()\n"
          "    if [[ ${COMP_WORDS[COMP_CWORD - 1]} == -- && ${COMP_WORDS[1]} == record ]]; then\n"
          "        COMPREPLY=($(compgen -c -- \"$word\"))\n"
          "    fi\n"
          "    [[ \" ${COMP_WORDS[*]:1:COMP_CWORD - 1} \" != *' -- '* ]] || return 0\n"
          "    case ${COMP_WORDS[COMP_CWORD - 1]} in\n",
          out);
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++) {
        write_bash_values(out, option);
    }
    for (const Option *option = program_options; option->name != NULL; option++) {
        write_bash_values(out, option);
    }
    fputs("    esac\n    case $COMP_CWORD:${COMP_WORDS[1]} in\n    1:*) options='", out);
    FOR_EACH_COMMAND (command) {
        fprintf(out, " %s", command->name);
    }
    for (const Option *option = program_options; option->name != NULL; option++) {
        fprintf(out, " --%s", option->name);
    }
    FOR_EACH_COMMAND (command) {
        fprintf(out, "' ;;\n    *:%s) options='", command->name);
        FOR_EACH_OPTION (option, command) {
            fprintf(out, " --%s", option->name);
        }
    }
    fputs("' ;;\n    esac\n"
          "    if [[ $COMP_CWORD == 1 || $word == -* ]]; then\n"
          "        COMPREPLY=($(compgen -W \"$options\" -- \"$word\"))\n"
          "    fi\n"
          "}\n"
          "complete -o default -F _cudnnlog cudnnlog\n",
          out);
}

// Inside single quotes and a description's brackets.
static void write_zsh_text(FILE *out, const char *text) {
    for (; *text != '\0'; text++) {
        fprintf(out,
                *text == '\''                    ? "'\\''"
                : strchr("[]:\\", *text) != NULL ? "\\%c"
                                                 : "%c",
                *text);
    }
}

static void write_zsh_spelling(FILE *out, const Option *option, bool by_letter) {
    if (by_letter) {
        fprintf(out, " \\\n        '*-%c[", option->letter);
    } else {
        fprintf(out, " \\\n        '*--%s[", option->name);
    }
    write_zsh_text(out, option->help);
    fputs("]", out);
    if (option->choices != NULL) {
        fprintf(out, ":%s:(%s)", option->value, option->choices);
    } else if (option->value != NULL) {
        fprintf(out, ":%s:%s", option->value, takes_path(option) ? "_files" : " ");
    }
    fputs("'", out);
}

static void write_zsh_option(FILE *out, const Option *option) {
    write_zsh_spelling(out, option, false);
    if (option->letter != '\0') {
        write_zsh_spelling(out, option, true);
    }
}

static void write_zsh(FILE *out) {
    fputs("#compdef cudnnlog\n\nif (( CURRENT == 2 )) || [[ $words[2] == -* ]]; then\n    local -a "
          "commands=(\n",
          out);
    FOR_EACH_COMMAND (command) {
        fprintf(out, "        '%s:", command->name);
        write_zsh_text(out, command->purpose);
        fputs("'\n", out);
    }
    fputs("    )\n    _arguments '1: :{_describe command commands}'", out);
    for (const Option *option = program_options; option->name != NULL; option++) {
        write_zsh_option(out, option);
    }
    fputs("\n    return\nfi\nshift words\n(( CURRENT-- ))\ncase $words[1] in\n", out);
    FOR_EACH_COMMAND (command) {
        fprintf(out, "%s)\n    _arguments -S '%s'", command->name,
                command->bit == FOR_RECORD ? "*::command:_normal" : "*:log:_files");
        FOR_EACH_OPTION (option, command) {
            write_zsh_option(out, option);
        }
        fputs("\n    ;;\n", out);
    }
    fputs("esac\n", out);
}

bool completion_write(FILE *out, const char *shell) {
    bool known = slice_is_any(slice_of(shell), "bash|zsh");
    if (known) {
        (shell[0] == 'b' ? write_bash : write_zsh)(out);
    }
    return known;
}
