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

// Zeroed, it holds none.
typedef struct {
    TracebackMessage message;
    unsigned worth;
} TracebackReason;

// Replaces `reason` if a message of this traceback tells more about why a call returned `status`.
// Of two that tell as much, the earlier is nearer to the cause. Returns whether there is a reason.
bool traceback_find_reason(Slice body, uint64_t first_line, Slice status, TracebackReason *reason);

// The reason on one line.
void traceback_format_reason(Text *text, const TracebackMessage *message);
