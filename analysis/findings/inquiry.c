#include "analysis/findings/inquiry.h"

#include "base/pattern.h"

bool say(const Inquiry *inquiry, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_separate(&inquiry->finding->message, " ");
    text_vprintf(&inquiry->finding->message, format, arguments);
    va_end(arguments);
    return true;
}

const char *shape_text(const Inquiry *inquiry, Integers dims) {
    Text text = {0};
    integers_format(&text, dims, "x");
    return arena_take_text(inquiry->arena, &text);
}

void advise(const Inquiry *inquiry, const Advice *advice) {
    inquiry->finding->advice = advice_for(advice, &inquiry->observations->sender);
}

const Device *device_of(const Inquiry *inquiry, const LogProcess *process) {
    const Environment *environment = &inquiry->summary->job->environment;
    return process->device != NULL || environment->devices.count != 1
               ? process->device
               : environment->devices.items[0];
}

bool subject_has_status(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    return subject->status[0] != '\0' && strcmp(subject->failure->status, STATUS_UNKNOWN) != 0;
}

void cite(const Inquiry *inquiry, const char *file, uint64_t line, const char *message) {
    Finding *finding = inquiry->finding;
    if (finding->evidence_count < MOST_FINDING_EVIDENCE) {
        finding->evidence[finding->evidence_count++] =
            (FindingEvidence){file, line, arena_printf(inquiry->arena, "%.400s", message)};
    }
}

bool status_has(const Inquiry *inquiry, const char *parts) {
    Slice cursor = slice_of(parts);
    Slice part;
    while (slice_take_piece(&cursor, '|', &part)) {
        if (slice_find_slice(slice_of(inquiry->subject->status), part) != NULL) {
            return true;
        }
    }
    return false;
}

bool cite_reason(const Inquiry *inquiry, const char *pattern, Slice *found) {
    const Subject *subject = inquiry->subject;
    const char *any_case = arena_printf(inquiry->arena, "(?i)%s", pattern);
    TracebackCursor cursor = {0};
    while (subject->failure != NULL && subject->call != NULL &&
           call_next_message(subject->call, &cursor)) {
        const TracebackMessage *message = &cursor.message;
        if ((message->is_error || slice_is(message->status, subject->failure->status)) &&
            pattern_capture(any_case, message->reason, found != NULL ? found : &(Slice){0})) {
            Text reason = {0};
            traceback_format_reason(&reason, message);
            cite(inquiry, subject->place.thread->process->file, message->line,
                 text_string(&reason));
            text_free(&reason);
            return true;
        }
    }
    return false;
}
