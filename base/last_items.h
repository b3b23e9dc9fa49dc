// Keeps the last N of any number of byte strings, in a few megabytes of memory and otherwise in
// $TMPDIR. The disk holds at most 2N of them. Zeroed, it is empty.
#pragma once

#include "base/spool.h"

typedef struct {
    Spool older, newer; // when the newer has N items, it takes the place of the older
    uint64_t older_count, newer_count;
    uint64_t count; // of the items that are kept, which is N at most
} LastItems;

// `most` is N, and has to be the same in every call.
bool last_items_add(LastItems *items, uint64_t most, Slice item, Error *error);

// Zeroed, it stands before the oldest item that is kept.
typedef struct {
    uint64_t index, offset;
} LastItemsCursor;

// Replaces `item` by the next one. This may be called `count` times with one cursor.
bool last_items_read(LastItems *items, LastItemsCursor *cursor, Text *item, Error *error);
void last_items_free(LastItems *items);
