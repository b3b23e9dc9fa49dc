#include "kernels/reference/demand.h"

#include "kernels/reference/operations.h"

// Writing an element and reading it again takes about as long as this many terms of a product.
enum { TERMS_OF_AN_ELEMENT = 64 };

void ref_demand_clear(const RefProgram *program, RefSlot *slots, RefId first) {
    for (RefId id = first; id < program->value_count; id++) {
        slots[id].is_needed = false;
    }
}

void ref_demand_add(RefSlot *slot, const RefBox *box) {
    if (slot->is_ready || ref_volume(box) == 0) {
        return;
    }
    if (!slot->is_needed) {
        slot->is_needed = true;
        slot->box = *box;
    }
    for (int d = 0; d < REF_RANK; d++) {
        int64_t last = ref_max(ref_last(&slot->box, d), ref_last(box, d));
        slot->box.first[d] = ref_min(slot->box.first[d], box->first[d]);
        slot->box.size[d] = last - slot->box.first[d] + 1;
    }
}

void ref_step_of(const RefProgram *program, const RefSlot *slots, RefId id, RefStep *step) {
    step->value = program->values[id];
    step->box = slots[id].box;
    step->may_transform = program->may_transform;
    step->keeps_sums_wide = program->keeps_sums_wide;
    for (int i = 0; i < REF_INPUTS; i++) {
        step->inputs[i] = slots[step->value.inputs[i]].view;
    }
}

static double demand_of_step(const RefStep *step, RefBox needed[REF_INPUTS]) {
    switch (step->value.operation) {
#define REF_CASE(NAME, name)                                                                       \
    case REF_##NAME:                                                                               \
        return ref_##name##_demand(step, needed);
        REF_OPERATIONS(REF_CASE)
#undef REF_CASE
    default:
        return 0;
    }
}

RefCost ref_demand_spread(const RefProgram *program, RefSlot *slots, RefId last) {
    RefCost cost = {0, 0, last};
    for (RefId id = last; id > 0; id--) {
        if (!slots[id].is_needed) {
            continue;
        }
        RefStep step;
        RefBox needed[REF_INPUTS];
        ref_step_of(program, slots, id, &step);
        for (int i = 0; i < REF_INPUTS; i++) {
            needed[i] = ref_whole(&step.inputs[i].shape);
        }
        double elements = (double)ref_volume(&step.box);
        cost.terms += elements * (demand_of_step(&step, needed) + TERMS_OF_AN_ELEMENT);
        cost.bytes += elements * sizeof(RefNumber);
        cost.first = id;
        for (int i = 0; i < REF_INPUTS; i++) {
            ref_demand_add(&slots[step.value.inputs[i]], &needed[i]);
        }
    }
    return cost;
}
