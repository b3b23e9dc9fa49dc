// What the reading of a log reports, in the order of the headers.
#pragma once

#include "parser/records/record.h"

// The longest record that cuDNN writes is 64 KiB, and so is its longest line.
enum { RECORD_LIMIT = 1024 * 1024, LINE_LIMIT = 1024 * 1024 };

// What the callbacks are given is valid until they return. Only the first is required.
typedef struct {
    void *context;
    // Returning false stops the scan.
    bool (*on_record)(void *context, const Record *record);
    // Records are missing here, so what follows says nothing about the calls before. `thread` is
    // whose they were, or NULL if that is not known.
    void (*on_loss)(void *context, const Trailer *thread);
    // Something that could not be read whole. Text that is not cuDNN's is no damage.
    void (*on_damage)(void *context, uint64_t line, const char *message);
    // A line that is not cuDNN's. It may come before records that started above it.
    void (*on_text)(void *context, uint64_t line, Slice text);
    bool needs_endings; // otherwise a record's `ending` may be empty
    // The text of a label, before the first record whose trailer has this `writer`.
    void (*on_label)(void *context, uint64_t writer, Slice text);
    // The scan stops here, since a limit would spoil all that follows.
    void (*on_refusal)(void *context, const char *message);
} ScanListener;
