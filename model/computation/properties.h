// Lists the properties of a computing call. docs/differences.md explains the fields that are left
// out.
#pragma once

#include "model/computation/convolution.h"
#include "model/computation/property.h"

// `convolution` is the call's, or NULL.
void properties_visit(const CallValues *values, const Convolution *convolution,
                      PropertyVisitor *visitor);
