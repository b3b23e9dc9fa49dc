// The writers of each kind of operation. Each returns false if it has refused the call.
#pragma once

#include "replay/pytorch/inputs.h"

bool translate_convolution(Translator *translator);
bool translate_attention(Translator *translator);
bool translate_batch_norm_inference(Translator *translator);
bool translate_batch_norm_forward(Translator *translator);
bool translate_batch_norm_backward(Translator *translator);
bool translate_ctc(Translator *translator);
bool translate_sampler_forward(Translator *translator);
bool translate_sampler_backward(Translator *translator);
bool translate_grid_forward(Translator *translator);
bool translate_grid_backward(Translator *translator);
bool translate_rnn_forward(Translator *translator);
bool translate_rnn_backward(Translator *translator);

// What an RNN descriptor holds.
typedef struct {
    int64_t cell, type, precision, math, algorithm;
    int64_t inputs, units, outputs, layers, directions;
    bool has_both_biases, skips_input, clips;
    double dropout;
} Network;

// Reads the descriptor, or the arguments of the call that sets it.
Network network_of_arguments(const Argument *descriptor);
// For a cudnnSetRNNDataDescriptor that failed: the forward pass which it was preparing.
bool translate_rnn_sequences(Translator *translator, const Network *network);
