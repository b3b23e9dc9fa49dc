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

static bool is_known(const OpenPartials *open, const Label *label) {
    return map_get(&open->steady_labels, label->key) != NULL;
}

// Ranks have labels of one shape, and only counters may differ within one rank.
static Fit fit_of_same_shape(const PartialRecord *partial, const Label *label) {
    // A number that the header and the line after it share is no counter.
    if (partial->steady ||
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
        bool follows = line <= partial->last_line + 2; // lines may be double-spaced
        return follows && label_is_part_of(label, &partial->label) &&
                       !is_known(open, &partial->label)
                   ? FIT_AFTER_JUNK
                   : FIT_FIRST_LINE;
    }
    if (!partial->steady) {
        return FIT_DRIFTING;
    }
    return label_is_part_of(&partial->label, label) && !is_known(open, label) ? FIT_WITH_JUNK
                                                                              : FIT_NONE;
}

Ownership ownership_find(const OpenPartials *open, const Label *label, uint64_t line,
                         bool may_guess) {
    PartialRecord *best = NULL;
    Fit best_fit = FIT_NONE;
    size_t best_likeness = 0;
    for (size_t i = open->partials.count; i-- > 0 && best_fit != FIT_EXACT_FIRST;) {
        PartialRecord *partial = open->partials.items[i];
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

bool ownership_same_writer(const PartialRecord *partial, const Label *label) {
    return partial->label.key == label->key || partial->header_label.key == label->key ||
           (!partial->steady && partial->line_count > 1 &&
            label_risen_numbers(&partial->label, label) == 1);
}

void ownership_note_steady(OpenPartials *open, const Label *label) {
    enum { MOST_LABELS = 65536 };
    if (open->steady_labels.count < MOST_LABELS) {
        map_put(&open->steady_labels, label->key, open);
    }
}
