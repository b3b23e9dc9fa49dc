// The brief and the indented form of dump. They say where a computing call stands in its step, and
// what a set-up call prepares. That depends on later calls, so nothing is written before the end.
#pragma once

#include <stdio.h>

#include "analysis/summary/steps.h"
#include "base/spool.h"

typedef enum { EXPLAIN_BRIEF, EXPLAIN_BRIEF_JSON, EXPLAIN_INDENTED } ExplainedForm;

// To make an empty one, set `job` and `form`, and zero the rest.
typedef struct {
    Job *job;
    ExplainedForm form;
    Steps steps;
    Map awaited_by_thread; // what the thread's latest set-up calls prepare, once that is known
    const struct Awaited *last_written; // whose operation is not spelt out again
    Spool calls;
    Arena arena, scratch;
    Text head, body;
    bool failed;
    Error error;
} ExplainedCalls;

// For a JobVisitor whose context is the ExplainedCalls.
bool explained_calls_add(void *context, const Call *call);
void explained_calls_observe(void *context, const Call *call);

// False if the calls could not be kept or read back.
bool explained_calls_write(FILE *out, ExplainedCalls *calls, Error *error);
void explained_calls_free(ExplainedCalls *calls);
