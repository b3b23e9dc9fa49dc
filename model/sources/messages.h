// Finds the frameworks' messages that describe a call, in the text between cuDNN's records.
#pragma once

#include "model/sources/framework_messages.h"
#include "model/sources/pytorch_message.h"

// Zeroed but for `state.out`, it is empty.
typedef struct {
    MessageState state;
    PytorchMessages pytorch;
    ConsoleText text;
} Messages;

// Give it every line that is not cuDNN's.
void messages_add_line(Messages *messages, uint64_t line, Slice text);
// Reads what is left. The calls are then in `state.out`.
void messages_finish(Messages *messages);
void messages_free(Messages *messages);
