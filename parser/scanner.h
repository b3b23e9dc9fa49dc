// Cuts the bytes of a log into records, in constant memory, without parsing their bodies.
#pragma once

#include "parser/record.h"
#include "parser/source.h"

// The longest record that cuDNN writes is 64 KiB. Past this size a record counts as cut.
enum { SCANNER_RECORD_LIMIT = 4 * 1024 * 1024 };

// What the callbacks are given is valid until they return.
typedef struct {
    void *context;
    // Returning false stops the scan.
    bool (*on_record)(void *context, const Record *record);
    // Something that could not be read whole. Text that is not cuDNN's is no damage.
    void (*on_damage)(void *context, uint64_t line, const char *message);
} ScanListener;

void scanner_run(Source *source, const ScanListener *listener);
