// What the user of `record` has asked for.
#pragma once

#include <stdint.h>

typedef enum { RECORD_FULL, RECORD_LIGHT, RECORD_TENSORS } RecordMode;

enum { DEFAULT_VALUES_LIMIT = 512 * 1024 * 1024 };

typedef struct {
    const char *folder;
    char *const *command; // ends with NULL
    RecordMode mode;
    uint64_t keep;         // 0 for all
    uint64_t values_limit; // for each process
    const char *save;      // the pattern of the calls to save, or NULL
} RecordOptions;

static inline const char *record_mode_name(RecordMode mode) {
    return mode == RECORD_FULL ? "full" : mode == RECORD_LIGHT ? "light" : "tensors";
}
