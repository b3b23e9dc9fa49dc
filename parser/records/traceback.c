#include "parser/records/traceback.h"

#include "parser/records/record.h"

// A reason goes on in lines without a mark, such as " at: err != cudaSuccess".
static Slice take_continuation(Slice *body, Slice reason) {
    Slice cursor = *body;
    Slice line;
    while (slice_take_line(&cursor, &line) &&
           (line.size == 0 || slice_starts_with(line, " at: "))) {
        if (line.size > 0) {
            reason = slice_between(reason.data, slice_end(line));
            *body = cursor;
        }
    }
    return slice_trim(reason);
}

bool traceback_take_message(Slice *body, TracebackMessage *message) {
    uint64_t number = message->line + slice_count_lines(message->reason);
    Slice line;
    while (slice_take_line(body, &line)) {
        number++;
        if (!record_take_mark(&line)) {
            continue;
        }
        line = slice_trim(line);
        bool is_error = slice_take(&line, "Error: ");
        Slice status;
        if ((is_error || slice_take(&line, "Warning: ")) &&
            slice_starts_with(line, "CUDNN_STATUS_") &&
            slice_take_until(&line, "; Reason:", &status)) {
            *message = (TracebackMessage){number, is_error, status, take_continuation(body, line)};
            return true;
        }
    }
    return false;
}

Slice traceback_status(Slice body) {
    TracebackMessage message = {0};
    TracebackMessage last = {0};
    while (traceback_take_message(&body, &message)) {
        if (message.is_error || !last.is_error) {
            last = message;
        }
    }
    return last.status;
}

bool traceback_find_reason(Slice body, Slice status, TracebackMessage *message) {
    *message = (TracebackMessage){0};
    while (traceback_take_message(&body, message)) {
        if (slice_same(message->status, status)) {
            return true;
        }
    }
    return false;
}

void traceback_format_reason(Text *text, const TracebackMessage *message) {
    Slice rest = message->reason;
    Slice line;
    for (const char *separator = ""; slice_take_line(&rest, &line); separator = " ") {
        text_add(text, line.size > 0 ? separator : "");
        text_append(text, slice_trim(line));
    }
}
