// The floating-point types for which data can be generated.
#pragma once

#include "kernels/generator.h"
#include "model/values/constants.h"

// The 8-bit types saturate, as CUDA's conversions do. Other types, and NULL, give a zeroed format.
NumberFormat number_format(const DataType *type);
// The largest finite number.
double format_limit(NumberFormat format);
// The largest power of two that is not above a positive number.
double power_of_two_below(double number);
