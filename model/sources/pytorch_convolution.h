// Turns PyTorch's message about a convolution into the calls that cuDNN would have logged, for
// those who have nothing else to send.
#pragma once

#include "model/sources/pytorch_message.h"

enum { PYTORCH_DIRECTIONS = 3 };

// Fills in the call that the message is about, or all three directions if it does not say which.
// Their numbers and thread are left to the caller, and their arguments live in the arena. Gives the
// number of calls, which is 0 with `error` set if the message is not whole.
size_t pytorch_convolution_calls(const PytorchMessage *message, FunctionNames *names, Arena *arena,
                                 Call calls[PYTORCH_DIRECTIONS], Error *error);
