// Writes out a script whose calls have been chosen.
#pragma once

#include "replay/pytorch/script.h"

void python_script_write(FILE *out, const PythonScript *script);
