// Builds the Problem of a call. For model/operation.c.
#pragma once

#include "model/operation.h"

Problem problem_of_arguments(const Function *function, const Field *arguments, Arena *arena);
Problem problem_of_graph(const Graph *graph, Arena *arena);
