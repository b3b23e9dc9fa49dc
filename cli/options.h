// The one table of options, which both parsing and help read.
#pragma once

#include <stdio.h>

#include "cli/command.h"

// Parses what follows the command's name. Call arguments_free whatever the result.
bool arguments_parse(const Command *command, int count, char **words, Arguments *arguments,
                     Error *error);
void arguments_free(Arguments *arguments);

void options_write_help(FILE *out, const Command *command);
