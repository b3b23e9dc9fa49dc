// What `record` tells its library, through the environment.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FOLDER_VARIABLE "CUDNNLOG_RECORD_FOLDER"
#define HELD_LINES_VARIABLE "CUDNNLOG_RECORD_HELD_LINES"
#define COOKIE_VARIABLE "CUDNNLOG_RECORD_COOKIE"
#define SECTION_VARIABLE "CUDNNLOG_RECORD_SECTION"
#define SOCKET_VARIABLE "CUDNNLOG_RECORD_SOCKET"
#define VALUES_LIMIT_VARIABLE "CUDNNLOG_RECORD_VALUES_LIMIT"

// A log that is being written is named PREFIX, process id, "-", anything, and ".log".
#define NEW_FILE_PREFIX "new-"

typedef struct {
    const char *folder; // NULL if nothing is to be recorded
    uint64_t section_bytes;
    const char *socket; // NULL without --tensors
    uint64_t values_limit;
    const char *held_lines; // the path of the HeldLinesTable, or NULL
    uint64_t cookie;
    bool launches_block; // CUDA_LAUNCH_BLOCKING is set
} Settings;

const Settings *settings_get(void);
