// Recognises a repeated record before it is parsed, by setting aside the addresses in it.
#pragma once

#include "base/memory.h"
#include "base/slice.h"

typedef struct {
    const char *text; // where its digits start in the body
    uint64_t value;
} LoggedAddress;

typedef VECTOR(LoggedAddress) AddressList;

// A hash of the body in which pointers count only as null or not, and streams not at all.
// Both are added to `addresses` in order, so bodies with one hash have them at the same indexes.
uint64_t addresses_set_aside(uint64_t seed, Slice body, AddressList *addresses);

// The index of the address whose digits start at `text`, or -1.
int addresses_index_of(const AddressList *addresses, const char *text);
