// Lowers the calls of recurrent networks. The backward calls recompute the forward pass, so their
// recipe needs the buffers of earlier_inputs.h.
#pragma once

#include "replay/reference/builder.h"

void lower_rnn_forward(Builder *builder);
void lower_rnn_backward_data(Builder *builder);
void lower_rnn_backward_weights(Builder *builder);

// Only an LSTM writes cy and dcx. For any other network this makes that buffer a workspace, which
// the checks do not look at.
void rnn_release_cell_state(Recipe *recipe);
