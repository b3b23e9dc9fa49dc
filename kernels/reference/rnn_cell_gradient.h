// One backward step of a recurrent cell. The integers, the reals and the first three inputs are
// those of the forward step in rnn_cell.h. The other inputs are the gradient of its hidden state,
// the value of the backward step before this one, and the gradients of an LSTM's cell states from
// outside.
//
// The value has a part of H items for the gradient of each recurrent product. An LSTM and a GRU
// then have a part for the gradient that goes straight to the earlier state. A GRU's last part is
// for the input's product in its new gate; the input's other products share the recurrent ones'
// gradients.
#pragma once

#include "kernels/reference/rnn_cell.h"

enum { REF_CELL_HIDDEN_GRADIENT = 3, REF_CELL_LATER_STEP, REF_CELL_STATE_GRADIENTS };

REF_FUNCTION double ref_rnn_cell_gradient_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    return ref_rnn_cell_demand(step, needed);
}

REF_OUT_OF_LINE RefNumber ref_one_minus(const RefStep *step, RefNumber x) {
    return ref_number(1 - x.value, x.error + ref_format(step->value.type).epsilon);
}

REF_OUT_OF_LINE RefNumber ref_through_sigmoid(const RefStep *step, RefNumber gradient,
                                              RefNumber y) {
    return ref_cell_times(step, gradient, ref_cell_times(step, y, ref_one_minus(step, y)));
}

REF_OUT_OF_LINE RefNumber ref_through_tanh(const RefStep *step, RefNumber gradient, RefNumber y) {
    return ref_cell_times(step, gradient, ref_one_minus(step, ref_times(y, y)));
}

// A slope of 0 or 1. If it is in doubt, its error gets the same margin as the rounding errors have.
REF_FUNCTION RefNumber ref_cell_switch(bool is_on, bool is_in_doubt) {
    return ref_number(is_on, is_in_doubt ? 8 : 0);
}

REF_FUNCTION RefNumber ref_lstm_gradient(const RefStep *step, const RefCell *cell, int64_t part,
                                         RefNumber dh, RefNumber dc) {
    const RefNumber *gates = cell->gates;
    if (part == 3) {
        return ref_through_sigmoid(step, ref_cell_times(step, dh, cell->squashed), gates[3]);
    }
    dc = ref_plus(dc, ref_through_tanh(step, ref_cell_times(step, dh, gates[3]), cell->squashed));
    // cuDNN does not say whether a clipped cell state passes its gradient on.
    RefNumber state = cell->inner;
    const double *limits = step->value.reals;
    dc = ref_cell_times(step, dc,
                        ref_cell_switch(state.value >= limits[0] && state.value <= limits[1],
                                        state.value - state.error <= limits[0] ||
                                            state.value + state.error >= limits[1]));
    return part == 0   ? ref_through_sigmoid(step, ref_cell_times(step, dc, gates[2]), gates[0])
           : part == 1 ? ref_through_sigmoid(step, ref_cell_times(step, dc, cell->before), gates[1])
           : part == 2 ? ref_through_tanh(step, ref_cell_times(step, dc, gates[0]), gates[2])
                       : ref_times(dc, gates[1]);
}

REF_FUNCTION RefNumber ref_gru_gradient(const RefStep *step, const RefCell *cell, int64_t part,
                                        RefNumber dh) {
    const RefNumber *gates = cell->gates;
    if (part == 1) {
        RefNumber apart = ref_rounded_sum(cell->before, ref_negated(gates[2]),
                                          ref_format(step->value.type).epsilon, true);
        return ref_through_sigmoid(step, ref_cell_times(step, dh, apart), gates[1]);
    }
    RefNumber fresh =
        ref_through_tanh(step, ref_cell_times(step, dh, ref_one_minus(step, gates[1])), gates[2]);
    return part == 0 ? ref_through_sigmoid(step, ref_cell_times(step, fresh, cell->inner), gates[0])
           : part == 2 ? ref_times(fresh, gates[0])
           : part == 3 ? ref_times(dh, gates[1])
                       : fresh;
}

REF_FUNCTION RefNumber ref_rnn_cell_gradient_element(const RefStep *step,
                                                     const int64_t index[REF_RANK]) {
    int64_t units = step->value.integers[REF_CELL_UNITS];
    int64_t part = index[3] / units;
    int64_t unit = index[3] % units;
    RefCell cell = ref_cell_of(step, index, unit);
    RefNumber dh = ref_cell_read(step, REF_CELL_HIDDEN_GRADIENT, index, unit);
    switch (step->value.integers[REF_CELL_KIND]) {
    case REF_CELL_RELU:
        return ref_times(dh, ref_cell_switch(cell.inner.value > 0,
                                             !(fabs(cell.inner.value) > cell.inner.error)));
    case REF_CELL_TANH:
        return ref_through_tanh(step, dh, cell.hidden);
    case REF_CELL_LSTM:
        return ref_lstm_gradient(
            step, &cell, part, dh,
            ref_plus(ref_cell_read(step, REF_CELL_LATER_STEP, index, 4 * units + unit),
                     ref_cell_read(step, REF_CELL_STATE_GRADIENTS, index, unit)));
    default:
        dh = ref_plus(dh, ref_cell_read(step, REF_CELL_LATER_STEP, index, 3 * units + unit));
        return ref_gru_gradient(step, &cell, part, ref_round(dh, step->value.type));
    }
}
