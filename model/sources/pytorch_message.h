// Collects PyTorch's own messages about a convolution that failed ("ConvolutionParams ...") from
// the lines of a console, in which several ranks may print into one another.
#pragma once

#include "base/error.h"
#include "model/calls/call.h"
#include "parser/repair/label.h"

// More messages than this in one file are reported as damage.
enum { MOST_MESSAGES = 64 };

typedef struct {
    uint64_t line, status_line;
    char status[STATUS_NAME_SIZE]; // empty if the line that names it was left out
    int direction; // that the traceback above points to, as direction_in_text gives it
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
    // The last lines that pointed to a forward pass and to a backward pass, or 0.
    uint64_t forward_line, backward_line;
} PytorchMessages;

// Give it every line that is not cuDNN's.
void pytorch_messages_add_line(PytorchMessages *messages, uint64_t line, Slice text);
void pytorch_messages_free(PytorchMessages *messages);
