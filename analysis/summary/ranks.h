// How far each process of a job got. The selection does not count here.
#pragma once

#include "model/job/job.h"

typedef struct {
    const LogProcess *process;
    int64_t number; // from its label or its file's path; or -1
    uint64_t gpus;  // a bit for each device number in its records
    uint64_t calls, computing_calls, backward_calls;
    CallPlace last_call, last_computing_call;         // their thread is NULL if there is none
    char first_time[TIME_SIZE], last_time[TIME_SIZE]; // empty if none is logged
    uint64_t program; // stands for its first operation, which the ranks of one program share
    // It did less than the others and fell silent before them. If so, `peer` is one of those.
    bool stopped_early;
    size_t peer;
} Rank;

// Zeroed, it is empty.
typedef struct {
    VECTOR(Rank) list; // after ranks_finish: by number, and otherwise in the order of the log
} Ranks;

void ranks_add(Ranks *ranks, const Call *call, Catalog *catalog);
void ranks_finish(Ranks *ranks, const Environment *environment);
void ranks_free(Ranks *ranks);

// The seconds from the last call of `rank` to that of `other`. False if a time is missing.
bool rank_silence(const Rank *rank, const Rank *other, double *seconds);
// "rank 3 (process 4711)", or "process 4711".
void rank_format(Text *text, const Rank *rank);
