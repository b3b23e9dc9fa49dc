// Prints the generators and patterns of synthetic data as C initialisers.
#pragma once

#include "replay/export/code.h"

// Both last as long as the code.
const char *generator_initialiser(Code *code, const Generator *generator);
const char *pattern_initialiser(Code *code, const Pattern *pattern);
