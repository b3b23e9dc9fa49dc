// The list of all commands.
#pragma once

#include "cli/command.h"

// The last is NULL.
extern const Command *const commands[];

#define FOR_EACH_COMMAND(command)                                                                  \
    for (const Command *const *command##_at = commands, *command = NULL;                           \
         (command = *command##_at) != NULL; command##_at++)
