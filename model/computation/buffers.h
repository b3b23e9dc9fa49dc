// The device buffers that a call was given, as far as its record alone tells.
#pragma once

#include "model/computation/call_values.h"

typedef struct {
    const char *name;
    Role role;
    int address;        // its index among the addresses that call_hash gives, or ADDRESS_NOT_LOGGED
    uint64_t bytes;     // 0 if that is not known
    uint64_t alignment; // what its tensor promises, or else what its type needs
    bool is_null;
    bool is_required; // the call cannot work if it is null
    bool dense;       // every byte of it is an element, so nothing else may lie inside it
} CallBuffer;

typedef struct {
    CallBuffer *items;
    size_t count;
} BufferList;

BufferList buffers_of_values(const CallValues *values, Arena *arena);
BufferList buffers_copy(BufferList buffers, Arena *arena);

// What the graph does with one of its tensors. An output that it accumulates into is also read.
Role graph_tensor_role(const Graph *graph, int64_t uid);

// 0 if it is null or not logged. `addresses` are those that call_hash gave for the call.
static inline uint64_t buffer_address(const CallBuffer *buffer, const AddressList *addresses) {
    return buffer->address != ADDRESS_NOT_LOGGED ? addresses->items[buffer->address].value : 0;
}

// cuDNN's fastest kernels need this alignment, and more makes no difference to its choice.
enum { VECTOR_ALIGNMENT = 16 };
// The alignment of the buffer's address, up to VECTOR_ALIGNMENT.
static inline uint64_t buffer_alignment(const CallBuffer *buffer, const AddressList *addresses) {
    uint64_t address = buffer_address(buffer, addresses) | VECTOR_ALIGNMENT;
    return address & (0 - address);
}

// A hash of which buffers are less aligned than that, and by how much; 0 if none is.
uint64_t buffers_misalignment(BufferList buffers, const AddressList *addresses);

static inline bool role_writes(Role role) {
    return role != ROLE_INPUT && role != ROLE_STATE_IN;
}

static inline bool role_reads(Role role) {
    return role == ROLE_INPUT || role == ROLE_UPDATE || role == ROLE_STATE_IN ||
           role == ROLE_STATE_UPDATE;
}
