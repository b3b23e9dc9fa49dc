// Which framework and operating system wrote a log, so that advice can be given in their terms.
#pragma once

#include "model/job/job.h"

typedef enum {
    FRAMEWORK_UNKNOWN,
    FRAMEWORK_PYTORCH,
    FRAMEWORK_JAX,
    FRAMEWORK_TENSORFLOW,
    FRAMEWORKS,
} Framework;

// Zeroed, it is empty.
typedef struct {
    bool on_windows;
    const char *nan_file;    // the last whose console text has the word NaN, or NULL
    bool loaded[FRAMEWORKS]; // as a recording shows
    uint64_t console_lines[FRAMEWORKS];
    Framework by_calls;

    // Only the first calls are looked at.
    const LogThread *thread; // that made the first handle
    unsigned calls, stream_calls;
    uint64_t stream;
    bool asked_version_first, has_seen_address, is_decided;
} Sender;

void sender_add_call(Sender *sender, const Call *call, Catalog *catalog);
void sender_add_text(Sender *sender, const char *file, Slice line);
void sender_add_recording(Sender *sender, const Recording *recording);

Framework sender_framework(const Sender *sender);
// "PyTorch", "JAX" or "TensorFlow"; NULL if it is not known.
const char *framework_name(Framework framework);
