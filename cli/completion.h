// Shell completion, written from the tables of commands and options.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// Returns false if the shell is neither bash nor zsh.
bool completion_write(FILE *out, const char *shell);
