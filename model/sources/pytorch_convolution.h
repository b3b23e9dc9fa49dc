// Turns PyTorch's message about a convolution into the calls that cuDNN would have logged, for
// those who have nothing else to send.
#pragma once

#include "model/sources/described_call.h"
#include "model/sources/pytorch_message.h"

// Adds the call that the message is about, or all three directions if it does not say which. A
// message that is not whole is reported as damage.
void pytorch_add_calls(const PytorchMessage *message, Descriptions *out);
