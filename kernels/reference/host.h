// Does the arithmetic of a reference program on the CPU, one element after another.
#pragma once

#include "kernels/reference/evaluate.h"

extern const RefProcessor ref_host;
