#include "model/sources/messages.h"

#include "model/sources/pytorch_convolution.h"

enum { WINDOW_BYTES = 8 * LONGEST_CONSOLE_MESSAGE };

// Reads the messages that start before the last `held_back` bytes.
static void read_window(Messages *messages, size_t held_back) {
    ConsoleText *text = &messages->text;
    text->fresh_lines = text->index.count;
    while (text->fresh_lines > 1 &&
           text->lines.size - text->index.items[text->fresh_lines - 1].start < held_back) {
        text->fresh_lines--;
    }
    // A message has several of these, and wrapping cannot have cut them all.
    static const char *const signs[] = {"custom-call", "dim_labels", "in_depths", "frontend json",
                                        "json_version"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (slice_find(text_slice(&text->lines), signs[i]) != NULL) {
            console_text_join(text);
            xla_read_messages(&messages->state, text);
            tensorflow_read_messages(&messages->state, text);
            onnxruntime_read_messages(&messages->state, text);
            break;
        }
    }
}

void messages_add_line(Messages *messages, uint64_t line, Slice text) {
    pytorch_messages_add_line(&messages->pytorch, line, text);
    ConsoleText *window = &messages->text;
    console_text_add(window, line, text);
    if (window->lines.size > WINDOW_BYTES) {
        read_window(messages, LONGEST_CONSOLE_MESSAGE);
        console_text_advance(window);
    }
}

void messages_finish(Messages *messages) {
    MessageState *state = &messages->state;
    Descriptions *out = state->out;
    read_window(messages, 0);
    // XLA prints a convolution without shapes first, and often with them later.
    if (state->unreadable_line != 0 && out->calls.count == 0) {
        out->on_damage(out->context, state->unreadable_line, state->unreadable.message);
    }
    if (out->calls.count >= MOST_DESCRIBED_CALLS) {
        out->on_damage(
            out->context, out->calls.items[out->calls.count - 1]->line,
            "the messages after this one are left out: the limit is 1,000 calls in a file");
    }
    for (size_t m = 0; m < messages->pytorch.messages.count; m++) {
        pytorch_add_calls(&messages->pytorch.messages.items[m], out);
    }
    if (messages->pytorch.first_unkept_line != 0) {
        out->on_damage(out->context, messages->pytorch.first_unkept_line,
                       "PyTorch's messages from here on are left out: the limit is 64 in a file");
    }
}

void messages_free(Messages *messages) {
    pytorch_messages_free(&messages->pytorch);
    console_text_free(&messages->text);
    map_free(&messages->state.seen);
    arena_free(&messages->state.scratch);
}
