// One time step of the forward or backward recursion of CTC, in logarithms. The value (1, B, S) has
// an item for each state, which is a label or a blank beside one, and includes this step's
// emission.
//
// The backward step at time -1 emits nothing, so its state 0 is the likelihood of the labels. That
// is undefined if no alignment is possible.
#pragma once

#include "kernels/reference/step.h"

enum { REF_CTC_TIME, REF_CTC_IS_BACKWARD, REF_CTC_COMPUTE_TYPE };
// The inputs: (T, B, S), (1, B, S), twice (1, B, 1), and the value of the step before, if any.
enum { REF_CTC_EMISSIONS, REF_CTC_LETTERS, REF_CTC_TIMES, REF_CTC_LABELS, REF_CTC_PREVIOUS };

REF_FUNCTION double ref_ctc_step_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    int64_t time = ref_max(step->value.integers[REF_CTC_TIME], 0);
    ref_narrow(&needed[REF_CTC_EMISSIONS], 0, time, time);
    for (int i = 0; i <= REF_CTC_PREVIOUS; i++) {
        ref_demand_axis(step, needed, i, 1);
    }
    return 128;
}

// The logarithm of a sum, from those of its terms. Each term's error counts by its share of the
// sum.
REF_FUNCTION RefNumber ref_log_sum(RefNumber a, RefNumber b) {
    if (isnan(a.value) || isnan(b.value)) {
        return ref_undefined();
    }
    RefNumber large = a.value > b.value ? a : b;
    RefNumber small = a.value > b.value ? b : a;
    double ratio = isinf(small.value) ? 0 : exp(small.value - large.value);
    double error =
        ratio < 0x1p-60 ? large.error : (large.error + ratio * small.error) / (1 + ratio);
    return ref_number(large.value + log1p(ratio), error);
}

REF_FUNCTION RefNumber ref_ctc_arrivals(const RefStep *step, const int64_t index[REF_RANK]) {
    int64_t direction = step->value.integers[REF_CTC_IS_BACKWARD] != 0 ? 1 : -1;
    const RefView *letters = &step->inputs[REF_CTC_LETTERS];
    RefNumber sum = ref_number(-INFINITY, 0);
    int64_t at[REF_RANK];
    ref_copy_index(at, index);
    for (int n = 0; n < 3 && at[2] >= 0 && at[2] < letters->shape.dims[2];
         n++, at[2] += direction) {
        // A path may skip the blank between two different labels.
        if (n < 2 || ref_read(letters, at).value != ref_read(letters, index).value) {
            sum = ref_log_sum(sum, ref_read(&step->inputs[REF_CTC_PREVIOUS], at));
        }
    }
    return sum;
}

REF_FUNCTION RefNumber ref_ctc_step_element(const RefStep *step, const int64_t index[REF_RANK]) {
    int64_t time = step->value.integers[REF_CTC_TIME];
    bool is_backward = step->value.integers[REF_CTC_IS_BACKWARD] != 0;
    double times = ref_read(&step->inputs[REF_CTC_TIMES], index).value;
    double last_state = 2 * ref_read(&step->inputs[REF_CTC_LABELS], index).value;
    double state = (double)index[2];
    if (!(times > 0 && times <= (double)step->inputs[REF_CTC_EMISSIONS].shape.dims[0] &&
          last_state > 0 && last_state < (double)step->inputs[REF_CTC_LETTERS].shape.dims[2])) {
        return ref_undefined();
    }
    RefNumber sum = ref_number(-INFINITY, 0);
    if ((double)time >= times || state > last_state) {
        return sum;
    }
    if ((double)time == (is_backward ? times - 1 : 0)) {
        sum.value = (is_backward ? last_state - state : state) < 2 ? 0 : -INFINITY;
    } else {
        sum = ref_ctc_arrivals(step, index);
    }
    if (isinf(sum.value)) {
        return time < 0 ? ref_undefined() : sum;
    }
    RefFormat format = ref_format((RefType)step->value.integers[REF_CTC_COMPUTE_TYPE]);
    if (time >= 0) {
        int64_t at[REF_RANK];
        ref_copy_index(at, index);
        at[0] = time;
        RefNumber emission = ref_read(&step->inputs[REF_CTC_EMISSIONS], at);
        sum = ref_plus(sum, emission);
        // cuDNN may hold the probability itself, and then it underflows.
        sum.error = emission.value < log(format.least) + 1 ? INFINITY : sum.error;
    }
    sum.error += format.epsilon * (16 + 2 * fabs(sum.value));
    return sum;
}
