// Help and the man page, both written from the tables of commands and options.
#pragma once

#include <stdio.h>

#include "cli/command.h"

void help_write_overview(FILE *out);
void help_write_command(FILE *out, const Command *command);
void help_write_manual(FILE *out);
