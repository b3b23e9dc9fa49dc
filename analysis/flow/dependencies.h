// Finds the earlier calls that an excerpt has to include, so that a call is understood and replayed
// as it is in the whole log.
#pragma once

#include "model/job/job.h"

enum { MOST_NEEDS = 12 };

// What is kept of a call beside its text.
typedef struct {
    CallPlace place;
    uint64_t order; // among all calls of the job
    bool computes, failed;
    bool has_arguments;
    bool reveals_probe; // it shows a failure before it to be a probe
    bool after_gap;     // or it is a status or a traceback whose call is not in the log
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

// Fills `needs` and returns their number. A call needs the first handle of its process, a record
// that names the GPU, and the calls that made the state which it reads. A failed Finalize also
// needs its graph. The results are valid until dependencies_add.
size_t dependencies_of(Dependencies *dependencies, Job *job, const Call *call,
                       CallText *needs[static MOST_NEEDS]);
// Call this for every call, in log order.
void dependencies_add(Dependencies *dependencies, Job *job, const Call *call, uint64_t order);

// In an excerpt, a probe would look like a real failure without the later call that succeeded. Call
// the first function for each failure that is kept. The second returns true for that later call.
void dependencies_note_failure(Dependencies *dependencies, Job *job, const Call *call);
bool dependencies_reveals_probe(Dependencies *dependencies, Job *job, const Call *call,
                                uint64_t order);

void dependencies_free(Dependencies *dependencies);
