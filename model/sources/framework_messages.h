// The messages of XLA, TensorFlow and ONNX Runtime that describe a convolution.
#pragma once

#include "model/sources/console_text.h"
#include "model/sources/described_call.h"

// The calls that are read from the messages of one file.
enum { MOST_DESCRIBED_CALLS = 1000 };

// Zeroed but for `out`, it is empty.
typedef struct {
    Descriptions *out;
    Map seen;         // frameworks print the same message several times
    Arena scratch;    // is reset for each message
    Error unreadable; // why the first of XLA's convolutions could not be read
    uint64_t unreadable_line;
} MessageState;

// Whether the key is new, and there is room for more calls.
static inline bool message_is_new(MessageState *state, uint64_t key) {
    if (state->out->calls.count >= MOST_DESCRIBED_CALLS || map_get(&state->seen, key) != NULL) {
        return false;
    }
    map_put(&state->seen, key, state);
    return true;
}

// Each reads the messages that start in the fresh lines of the text, which has been joined.
void xla_read_messages(MessageState *state, const ConsoleText *text);
void tensorflow_read_messages(MessageState *state, const ConsoleText *text);
void onnxruntime_read_messages(MessageState *state, const ConsoleText *text);
