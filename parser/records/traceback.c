#include "parser/records/traceback.h"

#include "base/memory.h"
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

// Whether the reason only names the function that passed the status on.
static bool only_passes_on(Slice reason) {
    static const char *const endings[] = {"finalize_internal()", "finalize()", "getStatus()",
                                          "isSupported()", "status"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (slice_ends_with(reason, endings[i]) && slice_find(reason, " ") == NULL) {
            return true;
        }
    }
    return reason.size == 0 ||
           slice_starts_with(reason, "(CUDNN_STATUS_NOT_INITIALIZED == status)");
}

// cuDNN writes a sentence or a CUDA error before " at: " and the condition that it tested.
static bool has_explanation(Slice reason) {
    return slice_find(reason, " at: ") != NULL || slice_find(reason, "cuda error") != NULL;
}

static unsigned worth_of(const TracebackMessage *message, Slice status) {
    // From 9.0 a status such as NOT_SUPPORTED_SHAPE narrows down one such as NOT_SUPPORTED.
    size_t shared = message->status.size < status.size ? message->status.size : status.size;
    bool related = shared > 0 && memcmp(message->status.data, status.data, shared) == 0;
    if (!related && !message->is_error) {
        return 0;
    }
    const bool most_important_first[] = {!only_passes_on(message->reason), related,
                                         message->is_error, slice_same(message->status, status),
                                         has_explanation(message->reason)};
    unsigned worth = 0;
    for (size_t i = 0; i < COUNT_OF(most_important_first); i++) {
        worth = 2 * worth + most_important_first[i];
    }
    return worth;
}

bool traceback_find_reason(Slice body, uint64_t first_line, Slice status, TracebackReason *reason) {
    TracebackMessage message = {.line = first_line};
    while (traceback_take_message(&body, &message)) {
        unsigned worth = worth_of(&message, status);
        if (worth > reason->worth) {
            *reason = (TracebackReason){message, worth};
        }
    }
    return reason->worth > 0;
}

void traceback_format_reason(Text *text, const TracebackMessage *message) {
    Slice rest = message->reason;
    Slice line;
    for (const char *separator = ""; slice_take_line(&rest, &line); separator = " ") {
        text_add(text, line.size > 0 ? separator : "");
        text_append(text, slice_trim(line));
    }
}
