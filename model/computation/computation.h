// A call in decoded form: what it was given, the buffers that it reads and writes, and what it
// computes. The summary, the findings, diff, the data flow, the planner, reduce and the exports all
// read this, and none of them reads the text of a record.
#pragma once

#include "model/computation/buffers.h"
#include "model/computation/convolution.h"
#include "model/computation/operation.h"

typedef struct {
    CallValues values;
    BufferList buffers;
    // The convolution that the call computes or asks about, or the first in its graph; or NULL.
    const Convolution *convolution;

    // The rest is set for a computing call only.
    Operation operation;
    // A hash of what can change the result or cuDNN's path, but leaves the problem the same. See
    // model/computation/property.h.
    uint64_t conditions_key;
} Computation;

// `addresses` are those that call_hash gave for the call. The result lives in the arena, and points
// into the call. A job's calls are decoded through its catalog.
const Computation *computation_decode(const Call *call, const AddressList *addresses,
                                      bool outlines_attention, Arena *arena);
