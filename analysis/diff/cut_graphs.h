// cuDNN cuts a record at a size limit. If no JSON record follows, as before 9.0, the graph cannot
// be read. The start of the record can still be compared as text.
#pragma once

#include "base/map.h"
#include "model/calls/call.h"

// The starts of the cut records of one side. Zeroed, it is empty.
typedef struct {
    Map all;
    VECTOR(uint64_t) unreadable;
} CutGraphs;

// Ignores a call whose record is whole, or too short to have been cut by cuDNN.
void cut_graphs_add(CutGraphs *graphs, const Call *call, bool is_readable);
// Whether either side has an unreadable graph that starts like no graph of the other side.
bool cut_graphs_differ(const CutGraphs *a, const CutGraphs *b);
void cut_graphs_free(CutGraphs *graphs);
