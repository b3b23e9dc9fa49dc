// The sizes of a recurrent network, and where its sequences, states and weights lie in their
// buffers.
//
// All values have four axes: time or step, direction, sequence and vector. Step s of the reverse
// direction is time `length - 1 - s`, so in both directions the padding comes last.
#pragma once

#include "replay/reference/builder.h"

typedef struct {
    Builder *builder;
    int64_t cell; // a cudnnRNNMode_t
    int64_t layers, directions, gates;
    int64_t inputs, units, outputs; // `outputs` is less than `units` with a projection
    bool skips_input, has_input_bias, has_recurrent_bias;
    double clip[2];

    int64_t data_type, layout, steps, batch;
    const int32_t *lengths;
    RefId last_step; // (1, 1, B, 1)
    RefId order;     // (S, D, B, 1): the time of each step and the step of each time, or -1
} Rnn;

// The parameters of one layer, or their gradients. An absent one is 0.
enum { INPUT_MATRIX, RECURRENT_MATRIX, PROJECTION, INPUT_BIAS, RECURRENT_BIAS, RNN_PARAMETERS };
typedef struct {
    RefId parts[RNN_PARAMETERS]; // (1, D, rows, columns); a bias is one row
} RnnWeights;

// False if the builder has failed.
bool rnn_read(Builder *builder, Rnn *rnn);

// A buffer of sequences, as (T, 1, B, width). The padding may hold anything.
RefId rnn_sequences(const Rnn *rnn, const char *name, int64_t width);
void rnn_output_sequences(const Rnn *rnn, const char *name, RefId value);
// From the order of times to that of steps, or back. The padding becomes 0.
RefId rnn_reorder(const Rnn *rnn, RefId value);

// One layer's part of a buffer of states, as (1, D, B, width). It is zeros if the buffer is null.
RefId rnn_state(const Rnn *rnn, const char *name, int64_t layer, int64_t width);
// Takes a value for each layer. It does nothing if the buffer is null.
void rnn_output_states(const Rnn *rnn, const char *name, const RefId *layers);

// The whole weight space, as a vector.
RefTensor rnn_weight_space(const Rnn *rnn, const char *names);
RnnWeights rnn_weights(const Rnn *rnn, RefId space, int64_t layer);
// The opposite: takes the parameters of each layer, and leaves out those that the network lacks.
RefId rnn_join_weights(const Rnn *rnn, const RnnWeights *layers);
