// The file of this process's light log. The caller keeps other threads out.
#pragma once

#include "base/slice.h"

typedef struct {
    uint64_t start; // in microseconds
    char tag[48];   // tells this process from any other that records into the folder
} LogName;

uint64_t log_output_now(void);
bool log_output_is_open(void);
// Any thread may ask this. Once the file cannot be written, the process goes on unrecorded.
bool log_output_is_stopped(void);

void log_output_open(LogName *name);
// If the line may wait, it can stay in the recorder's memory until the next flush.
void log_output_add(Slice line, bool may_wait);
void log_output_flush(void);
// A forked child gets a file of its own.
void log_output_forget(void);
