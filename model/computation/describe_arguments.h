// Describes a computing call of the legacy API.
#pragma once

#include "model/computation/description.h"

// `convolution` is the call's, or NULL.
Problem describe_arguments(const CallValues *values, const Convolution *convolution, Arena *arena);
