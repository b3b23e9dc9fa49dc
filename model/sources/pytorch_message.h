// PyTorch's own message about a convolution that failed ("ConvolutionParams ..."). It is turned
// into the calls that cuDNN would have logged, for those who have nothing else to send.
#pragma once

#include "base/error.h"
#include "model/calls/call.h"
#include "parser/repair/label.h"

// More messages than this in one file are reported as damage.
enum { MOST_MESSAGES = 64 };

typedef struct {
    uint64_t line, status_line;
    char status[STATUS_NAME_SIZE]; // empty if the line that names it was left out
    Text text;
    Label label; // of its lines; ranks print their messages into one another
} PytorchMessage;

// Zeroed, it is empty.
typedef struct {
    VECTOR(PytorchMessage) messages;
    PytorchMessage
        errors[MOST_MESSAGES]; // the latest lines that name an error: a ring, without texts
    uint64_t error_count;
    uint64_t first_unkept_line;
} PytorchMessages;

// Give it every line that is not cuDNN's.
void pytorch_messages_add_line(PytorchMessages *messages, uint64_t line, Slice text);
void pytorch_messages_free(PytorchMessages *messages);

enum { PYTORCH_DIRECTIONS = 3 };

// Fills in the call that the message is about, or all three if it does not say which, but for their
// numbers and thread. Gives how many; 0 with `error` set if the message is not whole.
size_t pytorch_message_calls(const PytorchMessage *message, FunctionNames *names,
                             Call calls[PYTORCH_DIRECTIONS], Error *error);
