// The properties of a call that has no graph, from its arguments.
#pragma once

#include "model/computation/call_values.h"
#include "model/computation/property.h"

// Whether an argument helps to say what is computed, and is not about where or how.
bool argument_is_in_problem(const Argument *argument);

// These are the same in every version of cuDNN, although the versions print them differently.
void argument_properties_visit_problem(const Argument *arguments, PropertyVisitor *visitor);
// Every argument as it was logged, except for the few that are known not to count.
void argument_properties_visit_conditions(const CallValues *values, PropertyVisitor *visitor);
