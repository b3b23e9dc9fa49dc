// Cuts the bytes of a log into records, in bounded memory, without parsing their bodies.
#pragma once

#include "parser/input/source.h"
#include "parser/records/listener.h"

void scanner_run(Source *source, const ScanListener *listener);

typedef struct {
    char *bytes; // from malloc, or NULL
    size_t capacity;
} ReadBuffer;

// Lets a listener keep records without copying their text. The context is the listener's.
typedef struct {
    // Replaces on_record for a record whose text lies in the scanner's buffer.
    bool (*on_record_in_buffer)(void *context, const Record *record);
    // Takes over the buffer of such records, and gives the scanner another in its place.
    ReadBuffer (*exchange)(void *context, ReadBuffer used);
} BufferKeeper;

void scanner_run_with_keeper(Source *source, const ScanListener *listener,
                             const BufferKeeper *keeper);
