// How the worker process, which makes the calls, tells its supervisor what happens. Successes
// cost no message: a step that is passed without one has succeeded.
#pragma once

#include <stdatomic.h>

#include "replay/protocol/check_record.h"
#include "replay/protocol/measurement.h"

typedef enum {
    MESSAGE_READY,         // a Machine
    MESSAGE_UNAVAILABLE,   // text: why nothing can be replayed here
    MESSAGE_BROKEN,        // text: why the replay cannot go on
    MESSAGE_ATTEMPT,       // an Attempt
    MESSAGE_ADAPTED,       // text
    MESSAGE_ASSUMED,       // text
    MESSAGE_NOT_COMPARED,  // text
    MESSAGE_READS_PADDING, // text
    MESSAGE_CHECKED,       // a CheckRecord
    MESSAGE_KERNEL,        // a line of the kernel list
    MESSAGE_BATCH_FAULT,   // an Attempt that may belong to any step of a batch
    MESSAGE_TIMING,        // a Measurement
    MESSAGE_TRIAL,         // a Measurement
    MESSAGE_DONE,
} MessageKind;

typedef struct {
    uint64_t kind;
    uint64_t step; // its offset; every step before it has finished on the GPU
    uint64_t size; // of what follows
} MessageHeader;

// The numbers of a sweep's trials. The first two stand for the work that comes before its choices:
// building plans on several cores, or else asking the heuristics.
enum { TRIAL_BUILDING_AHEAD = 1, TRIAL_LISTING, FIRST_TRIAL };

// In memory that both processes share, so that it survives a crash.
typedef struct {
    _Atomic uint64_t step;       // the offset of the step being made
    _Atomic uint64_t ticks;      // counts steps and their stages; the time limit runs from a change
    _Atomic uint64_t confirmed;  // steps before this offset have finished on the GPU
    _Atomic bool others_pending; // an earlier step may still be running on the GPU
    _Atomic bool preparing;      // the worker is preparing the logged call, and not yet making it
    _Atomic uint64_t last_launch; // the offset of the last step that used the GPU
    _Atomic uint64_t verified, checked, compared;
    _Atomic uint64_t trial_number; // of the sweep's trial that is being made; else 0
    Measurement trial;             // that choice
    char data[DATA_NAME_SIZE]; // the stress data set that the step is being made with; else empty
    uint64_t own_log_read;
} Progress;

typedef struct {
    int pipe;
    Progress *progress;
    int own_log;                 // the file that cuDNN is to log into
    uint64_t start;              // the offset of the first step to make
    uint64_t trials_done;        // if not 0, that step and this many of its trials are made already
    uint64_t one_by_one_until;   // steps before this offset are waited for one by one
    const uint8_t *workers_lost; // by recipe index: how many workers it has ended
    bool builds_plans_singly;    // building a sweep's plans ahead has ended a worker
} Channel;

// After this many crashes, faults or time-outs, further calls of one recipe are skipped.
enum { MOST_WORKERS_LOST = 3 };

// Ends the process if the supervisor is gone.
void channel_send(const Channel *channel, MessageKind kind, const void *payload, size_t size);
void channel_send_text(const Channel *channel, MessageKind kind, const char *text);
