#include "parser/repair/ownership.h"

// How well a label fits a record, from not at all to best.
typedef enum {
    FIT_NONE,
    FIT_WITH_JUNK,    // other output stands before the line's mark
    FIT_DRIFTING,     // the record's labels have never repeated, so any may be next
    FIT_FIRST_LINE,   // a header's label may differ from its lines', as Julia's does
    FIT_COUNTING,     // line numbers
    FIT_HEADER_LABEL, // the record went on under another label, and that was a mistake
    FIT_EXACT,
    FIT_AFTER_JUNK, // other output stood before the header, one line up
    FIT_EXACT_FIRST,
} Fit;

// The labels of different ranks differ only in their numbers. Within one rank, only a counter such
// as a line number may change.
static Fit fit_of_same_shape(const PartialRecord *partial, const Label *label) {
    // A number that is the same in the header and in the next line is not a counter.
    if (partial->has_fixed_label ||
        (partial->line_count == 1 && label_likeness(&partial->header_label, label) <
                                         label_likeness(&partial->header_label, &partial->label))) {
        return FIT_NONE;
    }
    size_t risen = label_risen_numbers(&partial->label, label);
    if (risen > 0) {
        return risen == 1 ? FIT_COUNTING : FIT_DRIFTING;
    }
    return partial->line_count > 1 && partial->header_label.shape != label->shape ? FIT_DRIFTING
                                                                                  : FIT_NONE;
}

static Fit fit_of(const OpenPartials *open, const PartialRecord *partial, const Label *label,
                  uint64_t line) {
    bool first = partial->line_count == 0;
    if (partial->label.key == label->key) {
        return first ? FIT_EXACT_FIRST : FIT_EXACT;
    }
    if (partial->header_label.key == label->key) {
        return FIT_HEADER_LABEL;
    }
    if (partial->label.shape == label->shape) {
        return fit_of_same_shape(partial, label);
    }
    if (first) {
        bool follows = line <= partial->last_line + FIRST_LINE_DISTANCE;
        return follows && label_is_part_of(label, &partial->label) &&
                       !ownership_is_writer(open, &partial->label)
                   ? FIT_AFTER_JUNK
                   : FIT_FIRST_LINE;
    }
    if (!partial->has_fixed_label) {
        return FIT_DRIFTING;
    }
    return label_is_part_of(&partial->label, label) && !ownership_is_writer(open, label)
               ? FIT_WITH_JUNK
               : FIT_NONE;
}

bool ownership_has_rival(const OpenPartials *open, const Label *label, uint64_t line) {
    for (const PartialRecord *partial = open->newest;
         partial != NULL && line <= partial->record.line + FIRST_LINE_DISTANCE;
         partial = partial->older) {
        if (partial->line_count == 0 && fit_of(open, partial, label, line) == FIT_AFTER_JUNK) {
            return true;
        }
    }
    return false;
}

static Ownership compare_with_all(const OpenPartials *open, const Label *label, uint64_t line,
                                  bool may_guess) {
    PartialRecord *best = NULL;
    Fit best_fit = FIT_NONE;
    size_t best_likeness = 0;
    for (PartialRecord *partial = open->newest; partial != NULL && best_fit != FIT_EXACT_FIRST;
         partial = partial->older) {
        Fit fit = fit_of(open, partial, label, line);
        if (fit == FIT_NONE || fit < best_fit ||
            (!may_guess && (fit < FIT_COUNTING || fit == FIT_AFTER_JUNK))) {
            continue;
        }
        size_t likeness = fit < FIT_COUNTING ? label_likeness(&partial->label, label) : 0;
        if (fit > best_fit || likeness > best_likeness) {
            best = partial;
            best_fit = fit;
            best_likeness = likeness;
        }
    }
    return (Ownership){best,
                       best_fit != FIT_WITH_JUNK && best != NULL && best->label.key != label->key,
                       best_fit == FIT_HEADER_LABEL};
}

Ownership ownership_find(const OpenPartials *open, const Label *label, uint64_t line,
                         bool may_guess) {
    PartialRecord *exact = ownership_find_by_label(open, label, line);
    if (exact != NULL) {
        return (Ownership){.partial = exact};
    }
    return compare_with_all(open, label, line, may_guess);
}

static bool is_same_writer(const PartialRecord *partial, const Label *label) {
    return partial->label.key == label->key || partial->header_label.key == label->key ||
           (!partial->has_fixed_label && partial->line_count > 1 &&
            label_risen_numbers(&partial->label, label) == 1);
}

PartialRecord *ownership_of_writer(const OpenPartials *open, const Label *label,
                                   const PartialRecord *except) {
    if (open->by_label.count == open->count) {
        PartialRecord *partial = map_get(&open->by_label, label->key);
        return partial != except ? partial : NULL;
    }
    PartialRecord *partial = open->newest;
    while (partial != NULL && (partial == except || !is_same_writer(partial, label))) {
        partial = partial->older;
    }
    return partial;
}

void ownership_open(OpenPartials *open, PartialRecord *partial, const Label *label) {
    label_copy(&partial->label, label);
    label_copy(&partial->header_label, label);
    partial->open = true;
    partial->older = open->newest;
    if (open->newest != NULL) {
        open->newest->newer = partial;
    }
    open->newest = partial;
    open->count++;
    partial->indexed = map_get(&open->by_label, label->key) == NULL;
    if (partial->indexed) {
        map_put(&open->by_label, label->key, partial);
    }
}

static void remove_from_index(OpenPartials *open, PartialRecord *partial) {
    if (partial->indexed) {
        map_remove(&open->by_label, partial->header_label.key);
    }
    partial->indexed = false;
}

void ownership_close(OpenPartials *open, PartialRecord *partial) {
    remove_from_index(open, partial);
    *(partial->newer != NULL ? &partial->newer->older : &open->newest) = partial->older;
    if (partial->older != NULL) {
        partial->older->newer = partial->newer;
    }
    open->count--;
    partial->open = false;
}

bool ownership_note_label(OpenPartials *open, Ownership found, const Label *label) {
    enum { MOST_LABELS = 65536 };
    PartialRecord *partial = found.partial;
    size_t writers = open->writer_labels.count;
    if (!partial->has_fixed_label && partial->label.key == label->key) {
        partial->has_fixed_label = true;
        if (open->writer_labels.count < MOST_LABELS) {
            map_put(&open->writer_labels, label->key, open);
        }
    }
    if (found.takes_label) {
        partial->label = *label;
        remove_from_index(open, partial);
    }
    return open->writer_labels.count > writers;
}

void ownership_note_line(OpenPartials *open, PartialRecord *partial) {
    // The record's label may hold a line number. The next header from the same writer then has a
    // different label.
    if (!partial->has_fixed_label && partial->line_count > 1) {
        remove_from_index(open, partial);
    }
}

void ownership_free(OpenPartials *open) {
    map_free(&open->by_label);
    map_free(&open->writer_labels);
}
