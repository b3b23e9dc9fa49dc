#include "parser/ownership.h"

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

static bool is_known(const OpenDrafts *open, const Label *label) {
    return map_get(&open->steady_labels, label->key) != NULL;
}

// Ranks have labels of one shape, and only counters may differ within one rank.
static Fit fit_of_same_shape(const Draft *draft, const Label *label) {
    // A number that the header and the line after it share is no counter.
    if (draft->steady ||
        (draft->line_count == 1 && label_likeness(&draft->header_label, label) <
                                       label_likeness(&draft->header_label, &draft->label))) {
        return FIT_NONE;
    }
    size_t risen = label_risen_numbers(&draft->label, label);
    if (risen > 0) {
        return risen == 1 ? FIT_COUNTING : FIT_DRIFTING;
    }
    return draft->line_count > 1 && draft->header_label.shape != label->shape ? FIT_DRIFTING
                                                                              : FIT_NONE;
}

static Fit fit_of(const OpenDrafts *open, const Draft *draft, const Label *label, uint64_t line) {
    bool first = draft->line_count == 0;
    if (draft->label.key == label->key) {
        return first ? FIT_EXACT_FIRST : FIT_EXACT;
    }
    if (draft->header_label.key == label->key) {
        return FIT_HEADER_LABEL;
    }
    if (draft->label.shape == label->shape) {
        return fit_of_same_shape(draft, label);
    }
    if (first) {
        bool follows = line <= draft->last_line + 2; // lines may be double-spaced
        return follows && label_is_part_of(label, &draft->label) && !is_known(open, &draft->label)
                   ? FIT_AFTER_JUNK
                   : FIT_FIRST_LINE;
    }
    if (!draft->steady) {
        return FIT_DRIFTING;
    }
    return label_is_part_of(&draft->label, label) && !is_known(open, label) ? FIT_WITH_JUNK
                                                                            : FIT_NONE;
}

Ownership ownership_find(const OpenDrafts *open, const Label *label, uint64_t line,
                         bool may_guess) {
    Draft *best = NULL;
    Fit best_fit = FIT_NONE;
    size_t best_likeness = 0;
    for (size_t i = open->drafts.count; i-- > 0 && best_fit != FIT_EXACT_FIRST;) {
        Draft *draft = open->drafts.items[i];
        Fit fit = fit_of(open, draft, label, line);
        if (fit == FIT_NONE || fit < best_fit ||
            (!may_guess && (fit < FIT_COUNTING || fit == FIT_AFTER_JUNK))) {
            continue;
        }
        size_t likeness = fit < FIT_COUNTING ? label_likeness(&draft->label, label) : 0;
        if (fit > best_fit || likeness > best_likeness) {
            best = draft;
            best_fit = fit;
            best_likeness = likeness;
        }
    }
    return (Ownership){best,
                       best_fit != FIT_WITH_JUNK && best != NULL && best->label.key != label->key,
                       best_fit == FIT_HEADER_LABEL};
}

bool ownership_same_writer(const Draft *draft, const Label *label) {
    return draft->label.key == label->key || draft->header_label.key == label->key ||
           (!draft->steady && draft->line_count > 1 &&
            label_risen_numbers(&draft->label, label) == 1);
}

void ownership_note_steady(OpenDrafts *open, const Label *label) {
    enum { MOST_LABELS = 65536 };
    if (open->steady_labels.count < MOST_LABELS) {
        map_put(&open->steady_labels, label->key, open);
    }
}
