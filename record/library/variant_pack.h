// What the program has put into a variant pack. cuDNN does not give that back, and never logs the
// shapes that a pack overrides.
#pragma once

#include "base/memory.h"
#include "base/text.h"
#include "record/library/cudnn.h"

typedef VECTOR(uint64_t) Words;

// Zeroed, it is empty.
typedef struct {
    Words uids, pointers;
    uint64_t workspace;
    // Each shape is its rank and then its numbers.
    Words override_uids, override_dims, override_strides;
    bool is_unknown; // it has something that is not watched
} PackContents;

// The tensors of a plan that are passed by value, as pairs of a uid and a size in bytes.
typedef Words ValueTensors;

// Takes the arguments of a cudnnBackendSetAttribute that succeeded.
void pack_set_attribute(PackContents *pack, const CallArguments *arguments);
void pack_copy(PackContents *to, const PackContents *from);
// Empties it, and keeps its memory.
void pack_clear(PackContents *pack);
void pack_free(PackContents *pack);

// Hashes all but the addresses. That includes the values that are passed by value.
uint64_t pack_hash(uint64_t seed, const PackContents *pack, const ValueTensors *by_value);
// Adds those that a record of an execution shows, in the form of log_format_record.
void value_tensors_learn(ValueTensors *by_value, Slice record);

// Sets `text` to "UID DIMS STRIDES" for one override. False past the last.
bool pack_format_override(const PackContents *pack, size_t index, Text *text);
// Finalizes a copy of the pack, which makes cuDNN log it if logging is on.
void pack_finalize_copy(const PackContents *pack, const Cudnn *cudnn);
