// The answer to --version.
#pragma once

#include <stdio.h>

// Writes the version of the program, and those of the cuDNN and the driver that it would use.
void version_write(FILE *out);
