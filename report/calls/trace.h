// Chrome's trace format, which Perfetto opens. Calls are written as they come.
#pragma once

#include <stdio.h>

#include "model/job/job.h"

typedef struct {
    FILE *out;
    Job *job;
    uint64_t events, untimed_calls;
    Map named_threads, process_by_id;
    Text text;
} Trace;

void trace_add(Trace *trace, const Call *call);
// Marks the failures, and closes the document.
void trace_finish(Trace *trace);
void trace_free(Trace *trace);
