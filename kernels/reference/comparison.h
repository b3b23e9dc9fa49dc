// Compares what a call wrote with the reference, one element at a time.
#pragma once

#include "kernels/reference/step.h"

typedef struct {
    int64_t position; // in the tensor's shape, with the last axis running fastest
    double got, expected, bound;
} RefElement;

// The result for one output. Zeroed, it has seen nothing.
typedef struct {
    int64_t elements; // in the whole tensor
    int64_t visited;  // fewer than `elements` if only some tiles were evaluated
    // Each visited element is counted in one of these three.
    int64_t compared;
    int64_t undefined; // the call may leave anything there, or an input that it needs is NaN
    int64_t unbounded; // a type may overflow on the way to it, so any result is possible

    // Of the compared elements:
    int64_t wrong;
    int64_t not_finite; // wrong because they are NaN or Inf, which is cuDNN's fault
    int64_t vague;      // their bound is as large as the value, so they prove little
    // Of the unbounded elements, those that are NaN or Inf. That is the data's fault.
    int64_t overflowed;

    // The largest ratio of an error to its bound, and the first element that has it. The ratio is
    // above 1 exactly if an element is wrong, and infinite for NaN, Inf or a bound of 0.
    double ratio;
    RefElement worst;
    double largest_error, largest_value; // in magnitude, of the finite elements that are compared
} RefComparison;

// The reference for a box of an output, and the tensor that has to hold it.
typedef struct {
    RefBox box;
    RefView expected, tensor;
    double fallback; // these two are as in RefOutput
    bool may_drop;
} RefTarget;

REF_FUNCTION void ref_note_ratio(RefComparison *result, double ratio, const RefElement *element) {
    if (ratio > result->ratio ||
        (ratio > 0 && ratio == result->ratio && element->position < result->worst.position)) {
        result->ratio = ratio;
        result->worst = *element;
    }
}

REF_FUNCTION void ref_compare_element(const RefTarget *target, const int64_t index[REF_RANK],
                                      RefComparison *result) {
    int64_t offset = ref_locate(&target->tensor, index);
    RefNumber expected = ref_round(ref_read(&target->expected, index), target->tensor.type);
    result->visited++;
    if (offset < 0 || isnan(expected.value)) {
        result->undefined++;
        return;
    }
    RefElement element = {0, ref_load(&target->tensor, offset).value, expected.value,
                          expected.error};
    if (isinf(expected.error)) {
        result->unbounded++;
        result->overflowed += !isfinite(element.got);
        return;
    }
    if (target->may_drop && element.got == 0) {
        expected.value = 0;
    }
    double ratio =
        element.got == expected.value ? 0 : fabs(element.got - expected.value) / expected.error;
    ratio = isnan(ratio) ? INFINITY : ratio;
    result->compared++;
    result->wrong += ratio > 1;
    result->not_finite += ratio > 1 && !isfinite(element.got);
    result->vague += expected.error > 0 && expected.error >= fabs(element.expected);
    if (isfinite(element.got - expected.value)) {
        result->largest_error = fmax(result->largest_error, fabs(element.got - expected.value));
        result->largest_value = fmax(result->largest_value, fabs(expected.value));
    }
    for (int d = 0; d < REF_RANK; d++) {
        element.position = element.position * target->tensor.shape.dims[d] + index[d];
    }
    ref_note_ratio(result, ratio, &element);
}

REF_FUNCTION void ref_store_element(const RefTarget *target, const int64_t index[REF_RANK]) {
    int64_t offset = ref_locate(&target->tensor, index);
    RefNumber number = ref_read(&target->expected, index);
    if (target->tensor.type == REF_EXACT) {
        ((RefNumber *)(void *)target->tensor.start)[offset] = number;
    } else if (offset >= 0) {
        ref_write(&target->tensor, offset, isnan(number.value) ? target->fallback : number.value);
    }
}

// Adds all counts but `elements`.
REF_FUNCTION void ref_comparison_join(RefComparison *result, const RefComparison *part) {
    result->visited += part->visited;
    result->compared += part->compared;
    result->undefined += part->undefined;
    result->unbounded += part->unbounded;
    result->wrong += part->wrong;
    result->not_finite += part->not_finite;
    result->vague += part->vague;
    result->overflowed += part->overflowed;
    result->largest_error = fmax(result->largest_error, part->largest_error);
    result->largest_value = fmax(result->largest_value, part->largest_value);
    ref_note_ratio(result, part->ratio, &part->worst);
}
