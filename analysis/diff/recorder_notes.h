// Says how far the facts that only `record --light` and `--tensors` give could be compared.
#pragma once

#include "analysis/diff/side.h"

typedef VECTOR(const char *) DiffNotes;

void recorder_notes_add(DiffNotes *notes, const Sides *sides, Arena *arena);
// Whether several sides have digests, and one has more than could be kept.
bool values_are_cut_short(const Sides *sides);
