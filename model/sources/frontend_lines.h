// The lines of cudnn-frontend's log that describe the tensors which it creates for a graph.
#pragma once

#include "model/sources/frontend_tensors.h"

// Zeroed, it is empty.
typedef struct {
    VECTOR(CreatedTensor) list;
    const DataType *type; // of the descriptor that is being read, which comes before its uid
    size_t current;       // that descriptor's place in the list, plus one; or 0
    uint64_t hash;        // of all that has been read
    Arena arena;
} Creations;

void creations_add_line(Creations *creations, Slice line);
void creations_clear(Creations *creations);
void creations_free(Creations *creations);

// Reads "1,2,3" or "1, 2, 3" up to the first thing that is no number, and at most `most` of them.
Integers integers_of_list(Slice text, size_t most, Arena *arena);
