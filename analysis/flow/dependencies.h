// Which earlier calls a call needs beside it to be understood and replayed as in the whole log.
#pragma once

#include "model/job/job.h"

enum { MOST_NEEDS = 12 };

// What is kept of a call beside its text.
typedef struct {
    CallPlace place;
    uint64_t order; // among all calls of the job
    bool computes, failed;
    bool has_arguments;
    bool settles;   // it shows a failure before it to be a probe
    bool after_gap; // or it is a status or a traceback whose call is not in the log
} CallTag;

typedef struct {
    CallTag tag;
    Text text;
    bool stored; // for the user of the text to set
} CallText;

// Zeroed, it is empty.
typedef struct {
    Map providers;
    Map open_queries, open_computations, real_failures; // by thread
    size_t bytes;
} Dependencies;

CallTag call_tag(const Call *call, uint64_t order);

// These are: the first handle of its process and a record that names the GPU; the calls that made
// the state which it reads; and for a failed Finalize, the graph. Gives their number. They are
// valid until dependencies_add.
size_t dependencies_of(Dependencies *dependencies, Job *job, const Call *call,
                       CallText *needs[static MOST_NEEDS]);
// For every call, in log order.
void dependencies_add(Dependencies *dependencies, Job *job, const Call *call, uint64_t order);

// A failure that is kept would look like a real one without the later call that shows it to be a
// probe. Note each that is kept; the second function tells that later call.
void dependencies_note_failure(Dependencies *dependencies, Job *job, const Call *call);
bool dependencies_settle_probe(Dependencies *dependencies, Job *job, const Call *call,
                               uint64_t order);

void dependencies_free(Dependencies *dependencies);
