// What `record --light` and `--tensors` know of a call beyond cuDNN's log. The recorder writes it
// as one more record after the call's own. The status in that record is the call's `status`.
#pragma once

#include "model/calls/call.h"

typedef struct {
    int64_t uid;
    Integers dims, strides; // of the same, non-zero count
} ShapeOverride;

// How far the GPU had got with a call when a CUDA fault surfaced.
typedef enum {
    PROGRESS_NO_FAULT,
    PROGRESS_RUNNING,
    PROGRESS_WAITING,  // it was queued, and had not started
    PROGRESS_FINISHED, // it was the last computing call, and none was in flight
    PROGRESS_UNKNOWN,  // it had no marks, and may have been running
} FaultProgress;

typedef enum {
    DIGEST_BEFORE, // of what the call reads
    DIGEST_AFTER,  // of what it writes
    DIGEST_STALE,  // of what lay in an output that the call may write only in part
} DigestMoment;

typedef struct {
    const char *buffer; // its name in the call's Computation
    DigestMoment moment;
    uint64_t nans, infinities, hash;
    bool has_hash, has_range;
    double least, most; // of the finite elements
} Digest;

typedef struct {
    const Digest *items;
    size_t count;
} Digests;

// A record with more digests or overrides than this is damaged.
enum { MOST_RECORDED_BUFFERS = 1024 };

// Every member is zero where the record does not give it.
typedef struct {
    bool has_workspace, has_free_memory;
    uint64_t workspace;   // the bytes that a graph's execution plan needs
    uint64_t free_memory; // on the device, just after the call failed
    const ShapeOverride *overrides;
    size_t override_count;
    FaultProgress progress;
    const char *fault; // the CUDA error's name, as the driver spells it
    int64_t fault_code;
    Digests digests;
    const char *values_file; // untrusted: it may name any path
    const char *damage;      // says which part of the record could not be read and is left out
} Recorded;

// Everything that it returns lives in the arena. It is quick for a call that has only a status.
Recorded recorded_decode(const Call *call, Arena *arena);

// Whether the recorder reports a CUDA fault with the call. This is quicker than decoding the
// record.
bool call_has_fault(const Call *call);
// Whether the process ended, or the recording stopped, inside the call.
bool call_never_returned(const Call *call);

bool may_have_been_running(FaultProgress progress);
const char *fault_progress_name(FaultProgress progress);
const char *digest_moment_name(DigestMoment moment);

Digests digests_copy(Digests digests, Arena *arena);
// NULL if there is none.
const Digest *digests_find(Digests digests, const char *buffer, DigestMoment moment);
// How many NaNs and infinities the call wrote into the output whose digest is `after`.
uint64_t digests_nans_written(Digests digests, const Digest *after);
uint64_t digests_infinities_written(Digests digests, const Digest *after);

// The first buffer of each sort, or NULL.
typedef struct {
    const Digest *nan_input, *infinite_input;
    const Digest *nan_output, *infinite_output; // only where the call itself wrote such values
} NonFinite;

NonFinite digests_non_finite(Digests digests);
