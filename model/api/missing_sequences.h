// Each function adds what the log leaves out of an RNN, attention or CTC call, or of one of their
// descriptors. The rows of the tables name them.
#pragma once

#include "model/values/edit.h"

ArgumentEdit complete_rnn;
ArgumentEdit complete_rnn_call;
ArgumentEdit complete_old_rnn_call;
ArgumentEdit complete_rnn_data;
ArgumentEdit complete_sequence_data;
ArgumentEdit complete_set_sequence_data;
ArgumentEdit complete_attention_windows;
ArgumentEdit complete_attention_gradients;
ArgumentEdit complete_host_ctc;
ArgumentEdit complete_device_ctc_query;
ArgumentEdit complete_device_ctc;

// Whether one of these functions made the assumption when it made up labels, lengths or windows.
bool assumption_is_about_arrays(const char *assumption);
