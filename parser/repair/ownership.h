// Decides which of the open records a line belongs to, by its label.
#pragma once

#include "base/map.h"
#include "parser/repair/partial_record.h"

// The records that may still get lines. Zeroed, it is empty.
//
// Usually every line of a record has the label of its header, and no two open records share a
// label. A label then leads straight to its record, however many ranks there are. While any record
// departs from that, labels are compared with all open records.
typedef struct {
    PartialRecord *newest;
    size_t count;
    Map by_label;      // holds the usual records
    Map writer_labels; // labels that stood on two lines of a record in a row
} OpenPartials;

typedef struct {
    PartialRecord *partial; // NULL for none
    bool takes_label;       // its next line is to be compared with this one
    bool took_wrong_lines;  // this line shows that earlier ones were given to it wrongly
} Ownership;

// Unless `may_guess` is set, the label has to equal the record's label, or differ only in numbers
// that have risen, as line numbers do.
Ownership ownership_find(const OpenPartials *open, const Label *label, uint64_t line,
                         bool may_guess);

// Whether the label has stood on two lines of a record in a row.
static inline bool ownership_is_writer(const OpenPartials *open, const Label *label) {
    return map_get(&open->writer_labels, label->key) != NULL;
}

// The first line of a record may come this many lines after its header, since a pasted log may be
// double-spaced.
enum { FIRST_LINE_DISTANCE = 2 };

// Whether a header just above this line fits it better than a record with exactly its label does.
bool ownership_has_rival(const OpenPartials *open, const Label *label, uint64_t line);

// The fast path of ownership_find. Gives NULL if labels have to be compared.
static inline PartialRecord *ownership_find_by_label(const OpenPartials *open, const Label *label,
                                                     uint64_t line) {
    PartialRecord *partial =
        open->by_label.count == open->count ? map_get(&open->by_label, label->key) : NULL;
    return partial != NULL && line <= open->newest->record.line + FIRST_LINE_DISTANCE &&
                   ownership_has_rival(open, label, line)
               ? NULL
               : partial;
}

// Gives an open record, other than `except`, of the writer whose new header has this label; or
// NULL.
PartialRecord *ownership_of_writer(const OpenPartials *open, const Label *label,
                                   const PartialRecord *except);

void ownership_open(OpenPartials *open, PartialRecord *partial, const Label *label);
void ownership_close(OpenPartials *open, PartialRecord *partial);
// Call this when a line with the label is about to go to the record that ownership_find gave.
// Returns true if that shows the label to be a new writer's.
bool ownership_note_label(OpenPartials *open, Ownership found, const Label *label);
// Call this after a line has been added to the record.
void ownership_note_line(OpenPartials *open, PartialRecord *partial);
void ownership_free(OpenPartials *open);
