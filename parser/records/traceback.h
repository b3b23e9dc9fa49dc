// The messages of a W! or E! record.
#pragma once

#include "base/text.h"

typedef struct {
    uint64_t line; // counted from the record's header, which is 0
    bool is_error; // "Error:" rather than "Warning:"
    Slice status;
    Slice reason; // may run over several lines
} TracebackMessage;

// Consumes the next message. Start with the whole body and a zeroed message, and pass both again.
bool traceback_take_message(Slice *body, TracebackMessage *message);

// The status that the traceback ends on: of its last error, or else of its last warning.
Slice traceback_status(Slice body);

// The first message that bears `status`. Those before it are mostly harmless probing.
bool traceback_find_reason(Slice body, Slice status, TracebackMessage *message);

// The reason on one line.
void traceback_format_reason(Text *text, const TracebackMessage *message);
