// A convolution of x (N, C, ...) with w (K, C / groups, ...) into y (N, K, ...), or one of its two
// gradients, over up to three spatial axes. The inputs are the other two tensors: x and w, y and w,
// or x and y.
#pragma once

#include "kernels/reference/product.h"

enum { REF_SPATIAL_RANK = 3 };
// The integers. RESULT says which tensor the value is. The last three have one item for each
// spatial axis; an absent axis has the padding 0, and the stride and dilation 1.
enum {
    REF_CONVOLUTION_RESULT = REF_PRODUCT_INTEGERS,
    REF_CONVOLUTION_PADDING,
    REF_CONVOLUTION_STRIDE = REF_CONVOLUTION_PADDING + REF_SPATIAL_RANK,
    REF_CONVOLUTION_DILATION = REF_CONVOLUTION_STRIDE + REF_SPATIAL_RANK,
};
enum { REF_IMAGE, REF_FILTER, REF_FEATURES }; // x, w and y

typedef struct {
    int result;
    const int64_t *x, *w, *y; // their dimensions
    const int64_t *padding, *stride, *dilation;
    int64_t group_inputs, group_outputs; // the channels of x and of y in one group
} RefConvolution;

REF_FUNCTION RefConvolution ref_convolution_of(const RefStep *step) {
    const int64_t *integers = step->value.integers;
    const int64_t *own = step->value.shape.dims;
    const int64_t *first = step->inputs[0].shape.dims;
    const int64_t *second = step->inputs[1].shape.dims;
    RefConvolution c;
    c.result = (int)integers[REF_CONVOLUTION_RESULT];
    c.x = c.result == REF_IMAGE ? own : first;
    c.w = c.result == REF_FILTER ? own : second;
    c.y = c.result == REF_FEATURES ? own : c.result == REF_IMAGE ? first : second;
    c.padding = &integers[REF_CONVOLUTION_PADDING];
    c.stride = &integers[REF_CONVOLUTION_STRIDE];
    c.dilation = &integers[REF_CONVOLUTION_DILATION];
    c.group_inputs = c.w[1];
    c.group_outputs = c.w[0] / (c.x[1] / c.w[1]);
    return c;
}

// The indexes that one element is summed over: a channel or a sample, and the spatial axes.
REF_FUNCTION RefBox ref_convolution_terms(const RefConvolution *c) {
    RefBox terms;
    for (int d = 0; d < REF_RANK; d++) {
        terms.first[d] = 0;
        terms.size[d] = d < 2 ? 1 : c->result == REF_FILTER ? c->y[d] : c->w[d];
    }
    terms.size[0] = c->result == REF_FILTER  ? c->y[0]
                    : c->result == REF_IMAGE ? c->group_outputs
                                             : c->group_inputs;
    return terms;
}

REF_FUNCTION double ref_convolution_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    RefConvolution c = ref_convolution_of(step);
    const RefBox *box = &step->box;
    int channel = c.result == REF_FILTER ? 0 : 1;
    int64_t own = c.result == REF_IMAGE ? c.group_inputs : c.group_outputs;
    int64_t other = c.result == REF_IMAGE ? c.group_outputs : c.group_inputs;
    int64_t first = box->first[channel] / own * other;
    int64_t last = (ref_last(box, channel) / own + 1) * other - 1;
    RefBox terms = ref_convolution_terms(&c);
    double cost = ref_product_cost(ref_volume(&terms), ref_min(box->size[channel], own));
    if (c.result == REF_FILTER) {
        ref_narrow(&needed[0], 1, first + box->first[1], last - other + 1 + ref_last(box, 1));
        ref_narrow(&needed[1], 1, box->first[0], ref_last(box, 0));
        return cost;
    }
    ref_demand_axis(step, needed, 0, 0);
    ref_narrow(&needed[0], 1, first, last);
    ref_narrow(&needed[1], 0, c.result == REF_IMAGE ? first : box->first[1],
               c.result == REF_IMAGE ? last : ref_last(box, 1));
    for (int s = 0; s < REF_SPATIAL_RANK; s++) {
        int64_t reach = (c.w[s + 2] - 1) * c.dilation[s];
        first = box->first[s + 2];
        last = ref_last(box, s + 2);
        if (c.result == REF_IMAGE) {
            ref_narrow(&needed[0], s + 2, (first + c.padding[s] - reach) / c.stride[s],
                       (last + c.padding[s]) / c.stride[s]);
        } else {
            ref_narrow(&needed[0], s + 2, first * c.stride[s] - c.padding[s],
                       last * c.stride[s] - c.padding[s] + reach);
        }
    }
    return cost;
}

// The indexes in the two inputs of one term. False if the term falls into the padding, or between
// two strides.
REF_FUNCTION bool ref_convolution_term(const RefConvolution *c, const int64_t *index,
                                       const int64_t *term, int64_t *a, int64_t *b) {
    if (c->result == REF_FEATURES) {
        a[0] = index[0];
        a[1] = index[1] / c->group_outputs * c->group_inputs + term[0];
        b[0] = index[1];
        b[1] = term[0];
    } else if (c->result == REF_IMAGE) {
        a[0] = index[0];
        a[1] = b[0] = index[1] / c->group_inputs * c->group_outputs + term[0];
        b[1] = index[1] % c->group_inputs;
    } else {
        a[0] = b[0] = term[0];
        a[1] = index[0] / c->group_outputs * c->group_inputs + index[1];
        b[1] = index[0];
    }
    for (int s = 0, d = 2; s < REF_SPATIAL_RANK; s++, d++) {
        b[d] = term[d];
        if (c->result == REF_IMAGE) {
            int64_t start = index[d] + c->padding[s] - term[d] * c->dilation[s];
            a[d] = c->stride[s] == 1 ? start : start / c->stride[s];
            if (start < 0 || a[d] * c->stride[s] != start || a[d] >= c->y[d]) {
                return false;
            }
            continue;
        }
        int64_t output = c->result == REF_FILTER ? term[d] : index[d];
        int64_t tap = c->result == REF_FILTER ? index[d] : term[d];
        a[d] = output * c->stride[s] - c->padding[s] + tap * c->dilation[s];
        if (a[d] < 0 || a[d] >= c->x[d]) {
            return false;
        }
    }
    return true;
}

REF_FUNCTION RefNumber ref_convolution_element(const RefStep *step, const int64_t index[REF_RANK]) {
    RefConvolution c = ref_convolution_of(step);
    RefBox terms = ref_convolution_terms(&c);
    RefSum sum = {0, 0, 0, 0, false};
    int64_t term[REF_RANK] = {0};
    int64_t a[REF_RANK] = {0};
    int64_t b[REF_RANK] = {0};
    do {
        if (ref_convolution_term(&c, index, term, a, b)) {
            ref_sum_add(&sum, ref_operand(step, 0, ref_locate(&step->inputs[0], a)),
                        ref_operand(step, 1, ref_locate(&step->inputs[1], b)));
        }
    } while (ref_advance(&terms, term));
    return ref_sum_result(step, &sum, ref_volume(&terms));
}
