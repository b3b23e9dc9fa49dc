// Graphviz input.
#pragma once

#include <stdio.h>

#include "analysis/flow/call_graph.h"
#include "analysis/summary/summary.h"

// The call graph; or if the only computing call executes a graph, that graph's operations.
void dot_write(FILE *out, const CallGraph *graph, const Summary *summary);

// For the two kinds of drawing. A label is built line by line, and takes text from a log.
void dot_add_line(Text *label, const char *format, ...) __attribute__((format(printf, 2, 3)));
void dot_add_tensor(Text *label, const Tensor *tensor);
// Both empty the label.
void dot_begin(FILE *out, Text *label);
void dot_node(FILE *out, char prefix, size_t index, Text *label, const char *attributes);

// False, with nothing written, if the call has no graph that can be read.
bool dot_write_operations(FILE *out, const Call *call, Catalog *catalog);
