// One time step of a recurrent cell, for all directions D and sequences B. With G gates of H units,
// the inputs are the products of the layer's input for all steps (S, D, B, G * H), those of the
// last hidden state (1, D, B, G * H), and the last step's value. The value is the new hidden state,
// and for an LSTM the new cell state after it. The reals are the limits of the cell state.
#pragma once

#include "kernels/reference/out_of_line.h"
#include "kernels/reference/pointwise.h"

// The integers. The value's type is the one in which cuDNN stores gates and states.
enum { REF_CELL_KIND, REF_CELL_STEP, REF_CELL_UNITS };
enum { REF_CELL_RELU, REF_CELL_TANH, REF_CELL_LSTM, REF_CELL_GRU };

typedef struct {
    // An LSTM has the input, forget, new and output gates, and a GRU the reset, update and new
    // gates.
    RefNumber gates[4];
    RefNumber before; // an LSTM's last cell state, or a GRU's last hidden state
    // The sum that a ReLU takes, an LSTM's unclipped cell state, or what a GRU's reset gate scales.
    RefNumber inner;
    RefNumber cell, squashed, hidden; // `squashed` is the tanh of the cell state
} RefCell;

REF_FUNCTION double ref_rnn_cell_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    int64_t now = step->value.integers[REF_CELL_STEP];
    for (int i = 0; i < REF_INPUTS; i++) {
        if (step->inputs[i].shape.dims[0] > 1) {
            ref_narrow(&needed[i], 0, now, now);
        }
        ref_demand_axis(step, needed, i, 1);
        ref_demand_axis(step, needed, i, 2);
    }
    return 256;
}

// Item `column` of an input, at this step and for the index's direction and sequence.
REF_OUT_OF_LINE RefNumber ref_cell_read(const RefStep *step, int input,
                                        const int64_t index[REF_RANK], int64_t column) {
    const RefView *view = &step->inputs[input];
    if (!ref_has_input(step, input)) {
        return ref_number(0, 0);
    }
    return ref_load(view, view->origin + step->value.integers[REF_CELL_STEP] * view->strides[0] +
                              index[1] * view->strides[1] + index[2] * view->strides[2] +
                              column * view->strides[3]);
}

REF_OUT_OF_LINE RefNumber ref_cell_times(const RefStep *step, RefNumber a, RefNumber b) {
    return ref_round(ref_times(a, b), step->value.type);
}

// Past an error of 1 the bound no longer holds, because the errors are not small any more.
REF_OUT_OF_LINE RefNumber ref_cell_squash(const RefStep *step, RefFunction function, RefNumber x) {
    RefType type = step->value.type;
    x = ref_round(x, type);
    double scale = function == REF_TANH ? 2 : 1;
    RefNumber y =
        ref_spanning(ref_sigmoid(scale * x.value), ref_sigmoid(scale * (x.value - x.error)),
                     ref_sigmoid(scale * (x.value + x.error)));
    double own = ref_curve_error(REF_TANH, 0, 0, step->value.reals,
                                 type == REF_DOUBLE ? DBL_EPSILON : FLT_EPSILON);
    return ref_round(
        ref_number(scale * y.value - (scale - 1), x.error > 1 ? INFINITY : scale * y.error + own),
        type);
}

REF_OUT_OF_LINE RefCell ref_cell_of(const RefStep *step, const int64_t index[REF_RANK],
                                    int64_t unit) {
    int64_t kind = step->value.integers[REF_CELL_KIND];
    int64_t units = step->value.integers[REF_CELL_UNITS];
    RefCell cell;
    memset(&cell, 0, sizeof cell);
    for (int g = 0; g < (kind == REF_CELL_LSTM ? 4 : kind == REF_CELL_GRU ? 3 : 1); g++) {
        RefNumber recurrent = ref_cell_read(step, 1, index, g * units + unit);
        if (kind == REF_CELL_GRU && g == 2) {
            cell.inner = recurrent;
            recurrent = ref_cell_times(step, cell.gates[0], recurrent);
        }
        RefNumber sum = ref_plus(ref_cell_read(step, 0, index, g * units + unit), recurrent);
        if (kind == REF_CELL_RELU) {
            cell.inner = sum;
            cell.hidden = ref_clamp(sum, 0, INFINITY);
            return cell;
        }
        cell.gates[g] =
            ref_cell_squash(step, kind == REF_CELL_TANH || g == 2 ? REF_TANH : REF_SIGMOID, sum);
    }
    cell.hidden = cell.gates[0];
    if (kind == REF_CELL_TANH) {
        return cell;
    }
    cell.before = ref_cell_read(step, 2, index, step->inputs[2].shape.dims[3] - units + unit);
    // cuDNN keeps the cell state unclipped, and clips it whenever it reads it.
    if (kind == REF_CELL_LSTM) {
        cell.before = ref_clamp(cell.before, step->value.reals[0], step->value.reals[1]);
    }
    RefNumber kept = ref_cell_times(step, cell.gates[1], cell.before);
    if (kind == REF_CELL_GRU) {
        // The update gate's error moves the result only as far as the two states are apart.
        RefNumber update = cell.gates[1];
        RefNumber fresh = cell.gates[2];
        RefNumber apart = ref_plus(cell.before, ref_negated(fresh));
        double rounding = ref_format(step->value.type).epsilon * (fabs(kept.value) + 1);
        cell.hidden =
            ref_number(kept.value + (1 - update.value) * fresh.value,
                       update.value * cell.before.error + (1 - update.value) * fresh.error +
                           update.error * (fabs(apart.value) + apart.error) + rounding);
        return cell;
    }
    cell.inner = ref_round(ref_plus(kept, ref_cell_times(step, cell.gates[0], cell.gates[2])),
                           step->value.type);
    cell.cell = ref_clamp(cell.inner, step->value.reals[0], step->value.reals[1]);
    cell.squashed = ref_cell_squash(step, REF_TANH, cell.cell);
    cell.hidden = ref_times(cell.gates[3], cell.squashed);
    return cell;
}

REF_FUNCTION RefNumber ref_rnn_cell_element(const RefStep *step, const int64_t index[REF_RANK]) {
    int64_t units = step->value.integers[REF_CELL_UNITS];
    RefCell cell = ref_cell_of(step, index, index[3] % units);
    return index[3] < units ? cell.hidden : cell.inner;
}
