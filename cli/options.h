// Parses a command's options.
#pragma once

#include "cli/command.h"

// Parses what follows the command's name. Call arguments_free whatever the result.
bool arguments_parse(const Command *command, int count, char **words, Arguments *arguments,
                     Error *error);
void arguments_free(Arguments *arguments);
