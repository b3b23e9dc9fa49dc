// Decides which of the open records a line belongs to, by its label.
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "parser/repair/partial_record.h"

typedef struct {
    VECTOR(PartialRecord *) partials; // oldest first
    Map steady_labels; // that have stood on two lines of a record in a row, and so name a writer
} OpenPartials;

typedef struct {
    PartialRecord *partial; // NULL for none
    bool takes_label;       // its next line is to be compared with this one
    bool took_wrong_lines;  // this line shows that earlier ones were given to it wrongly
} Ownership;

// Without `may_guess`, the label has to be the record's own or to count on from it.
Ownership ownership_find(const OpenPartials *open, const Label *label, uint64_t line,
                         bool may_guess);

// Whether a header with this label comes from the writer of the partial.
bool ownership_same_writer(const PartialRecord *partial, const Label *label);
void ownership_note_steady(OpenPartials *open, const Label *label);
