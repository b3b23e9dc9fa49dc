// Each function turns the arguments of a backward call into those of the call that makes its state.
// The rows of the tables name them.
#pragma once

#include "model/values/edit.h"

ArgumentEdit derive_batch_norm_forward;
ArgumentEdit derive_dropout_forward;
ArgumentEdit derive_rnn_forward;
ArgumentEdit derive_old_rnn_forward;
ArgumentEdit derive_rnn_backward_data;
ArgumentEdit derive_old_rnn_backward_data;
ArgumentEdit derive_attention_forward;
ArgumentEdit derive_attention_backward_data;
