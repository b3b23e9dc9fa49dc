// cuDNN's own log of the replay, which gives the reason for a failure here and shows what was
// really issued.
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct {
    int file;
    int copy; // a file that everything taken is added to, or -1
    uint64_t *read;
} OwnLog;

// Points cuDNN's logging at the file; call it before cuDNN is loaded. The user's own settings are
// replaced: left alone, they could make cuDNN overwrite the very log that is being replayed.
void own_log_connect(const OwnLog *log, bool with_arguments);

// The same, for a process that only loads cuDNN.
void own_log_silence(void);

// Takes what was written since the last time, and gives it in `text` unless that is NULL.
bool own_log_take(const OwnLog *log, Text *text, Error *error);
