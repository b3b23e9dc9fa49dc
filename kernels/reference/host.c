#include "kernels/reference/host.h"

#include "kernels/reference/operations.h"

static RefNumber element_on_host(const RefStep *step, const int64_t index[REF_RANK]) {
    switch (step->value.operation) {
#define REF_CASE(NAME, name)                                                                       \
    case REF_##NAME:                                                                               \
        return ref_##name##_element(step, index);
        REF_OPERATIONS(REF_CASE)
#undef REF_CASE
    default:
        return ref_undefined();
    }
}

static int compute_on_host(const RefRun *run, const RefStep *step, RefNumber *result) {
    (void)run;
    int64_t index[REF_RANK];
    ref_copy_index(index, step->box.first);
    do {
        *result++ = ref_round(element_on_host(step, index), step->value.type);
    } while (ref_advance(&step->box, index));
    return REF_DONE;
}

static int compare_on_host(const RefRun *run, const RefTarget *target, RefComparison *result) {
    (void)run;
    int64_t index[REF_RANK];
    ref_copy_index(index, target->box.first);
    do {
        ref_compare_element(target, index, result);
    } while (ref_advance(&target->box, index));
    return REF_DONE;
}

static int store_on_host(const RefRun *run, const RefTarget *target) {
    (void)run;
    int64_t index[REF_RANK];
    ref_copy_index(index, target->box.first);
    do {
        ref_store_element(target, index);
    } while (ref_advance(&target->box, index));
    return REF_DONE;
}

const RefProcessor ref_host = {compute_on_host, compare_on_host, store_on_host, 0, 2e8};
