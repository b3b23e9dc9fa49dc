// The code that exported programs share: the pieces of support.inc and checks.inc, and the files
// that they include.
#pragma once

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

typedef struct {
    Slice name, code;
    bool needed;
} SupportPiece;

// Zeroed, it needs no piece.
typedef struct {
    VECTOR(SupportPiece) pieces;
    uint64_t operations; // a bit for each RefOperation that a printed reference uses
} Support;

// Marks the pieces that the code uses.
void support_note(Support *support, Slice code);
// Writes the marked pieces and those that they use.
void support_write(Support *support, FILE *out);
void support_free(Support *support);
