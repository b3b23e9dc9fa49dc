#include "model/sources/pytorch_message.h"

#include "model/sources/described_call.h"
#include "model/sources/status_text.h"

enum { LONGEST_MESSAGE = 16 * 1024, LONGEST_LABEL = 120 };
// The lines from the error to the parameters, with a Python snippet between them.
enum { LONGEST_PREAMBLE = 40 };

static Slice start_of(Slice line) {
    return (Slice){line.data, line.size < LONGEST_LABEL ? line.size : LONGEST_LABEL};
}

static void note_error(PytorchMessages *messages, uint64_t line, Slice text) {
    const char *found = slice_find(text, "CUDNN_STATUS_");
    if (slice_find(text, found != NULL ? "rror" : "Error: ") == NULL) {
        return;
    }
    PytorchMessage *error = &messages->errors[messages->error_count++ % MOST_MESSAGES];
    *error = (PytorchMessage){.status_line = line};
    label_read(start_of(text), &error->label);
    status_in_text(text, error->status);
}

static void note_direction(PytorchMessages *messages, uint64_t line, Slice text) {
    int direction = direction_in_text(text);
    if (slice_find(text, "Traceback (most recent") != NULL) {
        messages->forward_line = messages->backward_line = 0;
    }
    if (direction >= 0) {
        *(direction > 0 ? &messages->backward_line : &messages->forward_line) = line;
    }
}

// The innermost frame counts, since a checkpointed backward pass runs the forward pass again.
static int direction_before(const PytorchMessages *messages, uint64_t line) {
    enum { LONGEST_TRACEBACK = 400 };
    bool is_backward = messages->backward_line > messages->forward_line;
    uint64_t last = is_backward ? messages->backward_line : messages->forward_line;
    return last == 0 || line - last > LONGEST_TRACEBACK ? -1 : is_backward;
}

// A message belongs to the nearest error line above it from the same rank. Without one, it belongs
// to the last error line of any rank, if that is close by.
static void begin_message(PytorchMessages *messages, uint64_t line, Slice prefix) {
    PytorchMessage message = {.line = line, .direction = direction_before(messages, line)};
    label_read(prefix, &message.label);
    const PytorchMessage *chosen = NULL;
    for (uint64_t back = 1; back <= messages->error_count && back <= MOST_MESSAGES; back++) {
        const PytorchMessage *error =
            &messages->errors[(messages->error_count - back) % MOST_MESSAGES];
        bool has_label = label_starts(&message.label, &error->label);
        bool shares_console = has_label && message.label.count > 0;
        if ((has_label || back == 1) &&
            line - error->status_line <= (shares_console ? MOST_MESSAGES : 1U) * LONGEST_PREAMBLE) {
            chosen = error;
        }
        if (has_label) {
            break;
        }
    }
    if (chosen != NULL) {
        memcpy(message.status, chosen->status, sizeof message.status);
        message.status_line = chosen->status_line;
    }
    VECTOR_PUSH(&messages->messages, message);
}

static Text *text_of_owner(const PytorchMessages *messages, Slice line) {
    Label label;
    label_read(start_of(line), &label);
    for (size_t i = messages->messages.count; i-- > 0;) {
        if (label_starts(&messages->messages.items[i].label, &label)) {
            return &messages->messages.items[i].text;
        }
    }
    return &messages->messages.items[messages->messages.count - 1].text;
}

void pytorch_messages_add_line(PytorchMessages *messages, uint64_t line, Slice text) {
    const char *start = slice_find(text, "ConvolutionParams");
    // The name is also in the C++ stack traces that PyTorch prints.
    start = start != NULL && slice_ends_with(slice_between(text.data, start), "::") ? NULL : start;
    Slice prefix = slice_between(text.data, start != NULL ? start : slice_end(text));
    note_error(messages, line, prefix);
    note_direction(messages, line, prefix);
    if (start != NULL && messages->messages.count < MOST_MESSAGES) {
        begin_message(messages, line, prefix.size <= LONGEST_LABEL ? prefix : (Slice){0});
    } else if (start != NULL && messages->first_unkept_line == 0) {
        messages->first_unkept_line = line;
    }
    size_t count = messages->messages.count;
    if (count == 0 || messages->first_unkept_line != 0 ||
        line - messages->messages.items[count - 1].line > MOST_MESSAGES * LONGEST_PREAMBLE) {
        return;
    }
    Text *kept =
        start != NULL ? &messages->messages.items[count - 1].text : text_of_owner(messages, text);
    text = start != NULL ? slice_skip(text, prefix.size) : text;
    if (kept->size < LONGEST_MESSAGE) {
        text_append(kept,
                    (Slice){text.data, text.size < LONGEST_MESSAGE ? text.size : LONGEST_MESSAGE});
        text_add(kept, "\n");
    }
}

void pytorch_messages_free(PytorchMessages *messages) {
    for (size_t i = 0; i < messages->messages.count; i++) {
        text_free(&messages->messages.items[i].text);
    }
    VECTOR_FREE(&messages->messages);
}
