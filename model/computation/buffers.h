// The device buffers that a call was given, as far as its record alone tells.
#pragma once

#include "model/computation/operation.h"

typedef struct {
    const char *name;
    Role role;
    int address;        // its index among the addresses that call_hash gives, or -1
    uint64_t bytes;     // 0 if that is not known
    uint64_t alignment; // that its tensor promises, or else that its type needs
    bool is_null;
    bool dense; // every byte of it is an element, so nothing else may lie inside it
} CallBuffer;

typedef struct {
    CallBuffer *items;
    size_t count;
} CallBufferList;

// Remembers the buffers of distinct calls, up to a limit. Zeroed, it is empty.
typedef struct {
    Arena lasting, scratch;
    Map by_text;
    const AddressList *addresses;
} BufferCatalog;

// `hash` and `addresses` are from call_hash. The list is valid until the next call, and empty for a
// call that cannot be read.
CallBufferList buffers_of_call(BufferCatalog *catalog, const Call *call, uint64_t hash,
                               const AddressList *addresses);
CallBufferList buffers_of_computation(BufferCatalog *catalog, const Call *call,
                                      OperationCatalog *operations);
uint64_t buffer_address(const BufferCatalog *catalog, const CallBuffer *buffer);
void buffer_catalog_free(BufferCatalog *catalog);

static inline bool role_writes(Role role) {
    return role != ROLE_INPUT && role != ROLE_STATE_IN;
}

static inline bool role_reads(Role role) {
    return role == ROLE_INPUT || role == ROLE_UPDATE || role == ROLE_STATE_IN ||
           role == ROLE_STATE_UPDATE;
}
