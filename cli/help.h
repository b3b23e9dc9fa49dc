// Help, the man page and shell completion, all written from the tables of commands and options.
#pragma once

#include <stdio.h>

#include "cli/command.h"

void help_write_overview(FILE *out);
void help_write_command(FILE *out, const Command *command);
void help_write_manual(FILE *out);
// False if the shell is neither bash nor zsh.
bool help_write_completion(FILE *out, const char *shell);
// The program's, and that of the cuDNN and driver which it would use.
void help_write_version(FILE *out);
