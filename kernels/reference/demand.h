// Works out which parts of which values a box of one value depends on, and what they cost.
#pragma once

#include "kernels/reference/step.h"

// What the evaluator knows of one value.
typedef struct {
    bool is_ready;  // `view` shows all of it: it is a buffer, a constant, or was kept
    bool is_needed; // by the latest call of ref_demand, which also sets `box`
    RefBox box;
    RefView view;
} RefSlot;

typedef struct {
    double bytes; // of the parts that have to be computed
    double terms;
    RefId first; // no earlier value is needed
} RefCost;

// Starts again: no value is needed.
void ref_demand_clear(const RefProgram *program, RefSlot *slots, RefId first);
// Adds a box to what is needed of a value.
void ref_demand_add(RefSlot *slot, const RefBox *box);
// Marks all that the needed values up to `last` depend on.
RefCost ref_demand_spread(const RefProgram *program, RefSlot *slots, RefId last);
// The step that computes the needed part of a value.
void ref_step_of(const RefProgram *program, const RefSlot *slots, RefId id, RefStep *step);
