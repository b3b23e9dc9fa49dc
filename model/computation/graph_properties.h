// The properties of an operation graph and of an engine.
#pragma once

#include "model/computation/call_values.h"
#include "model/computation/property.h"

// Unless the graph `is_the_problem`, all of its properties are conditions. That is so for a
// convolution, whose problem has to be the same as in the legacy API.
void graph_properties_visit(const CallValues *values, bool is_the_problem,
                            PropertyVisitor *visitor);
// Visits what an engine has besides its number and knobs, which are the choice.
void engine_properties_visit(const Engine *engine, PropertyVisitor *visitor);
