#include "report/calls/trace.h"

#include <inttypes.h>

#include "report/formats/json.h"

static bool microseconds_of(const char *time, uint64_t *microseconds) {
    double seconds = 0;
    bool known = time_in_seconds(time, &seconds) && seconds >= 0;
    *microseconds = known ? (uint64_t)(seconds * 1e6 + 0.5) : 0;
    return known;
}

// The logged id, unless a process of another file or label has it too.
static uint64_t track_id(Trace *trace, LogProcess *process) {
    enum { ABOVE_REAL_IDS = 1 << 30 };
    if (map_get(&trace->process_by_id, process->id) == NULL) {
        map_put(&trace->process_by_id, process->id, process);
    }
    return map_get(&trace->process_by_id, process->id) == process ? process->id
                                                                  : ABOVE_REAL_IDS + process->index;
}

static cJSON *new_event(Trace *trace, const char *phase, const char *name,
                        const LogThread *thread) {
    cJSON *event = cJSON_CreateObject();
    json_add_text(event, "ph", phase);
    json_add_text(event, "name", name);
    json_add_count(event, "pid", track_id(trace, thread->process));
    json_add_count(event, "tid", thread->id);
    return event;
}

static void write_event(Trace *trace, cJSON *event) {
    fputs(trace->events++ == 0 ? "{\"traceEvents\":[\n" : ",", trace->out);
    json_write(trace->out, event, true);
}

static void write_name(Trace *trace, const char *what, const LogThread *thread) {
    cJSON *event = new_event(trace, "M", what, thread);
    json_add_slice(json_add_object(event, "args"), "name", text_slice(&trace->text));
    write_event(trace, event);
    text_clear(&trace->text);
}

static void name_track(Trace *trace, const LogThread *thread) {
    if (map_get(&trace->named_threads, thread->index) == NULL) {
        map_put(&trace->named_threads, thread->index, trace);
        text_printf(&trace->text, "process %" PRIu64 " of %s (host times, not kernel times)",
                    thread->process->id, thread->process->file);
        write_name(trace, "process_name", thread);
        text_printf(&trace->text, "thread %" PRIu64, thread->id);
        write_name(trace, "thread_name", thread);
    }
}

void trace_add(Trace *trace, const Call *call) {
    uint64_t start = 0;
    uint64_t end = 0;
    if (!microseconds_of(call->time, &start)) {
        trace->untimed_calls++;
        return;
    }
    name_track(trace, call->place.thread);
    cJSON *event = new_event(trace, "X", call->place.function->name, call->place.thread);
    json_add_text(event, "cat", call_computes(call) ? "computing" : "set-up");
    json_add_count(event, "ts", start);
    json_add_count(event, "dur",
                   microseconds_of(call->end_time, &end) && end > start ? end - start : 0);
    cJSON *arguments = json_add_object(event, "args");
    json_add_count(arguments, "call", call->place.number);
    json_add_count(arguments, "line", call->place.line);
    if (call_computes(call)) {
        operation_format(&trace->text, catalog_operation(&trace->job->catalog, call), true);
        json_add_slice(arguments, "operation", text_slice(&trace->text));
        text_clear(&trace->text);
    }
    if (call->status_source != STATUS_NOT_LOGGED) {
        json_add_text(arguments, "status", call->status);
    }
    write_event(trace, event);
}

static void mark_failure(Trace *trace, const Failure *failure) {
    uint64_t time = 0;
    if (!microseconds_of(failure->time, &time)) {
        return;
    }
    name_track(trace, failure->place.thread);
    text_printf(&trace->text, "%s %s -> %s", failure->certain ? "FAILED" : "PERHAPS FAILED",
                failure->place.function->name, failure->status);
    cJSON *event = new_event(trace, "i", text_string(&trace->text), failure->place.thread);
    text_clear(&trace->text);
    json_add_text(event, "cat", "failure");
    json_add_text(event, "s", "t");
    json_add_count(event, "ts", time);
    cJSON *arguments = json_add_object(event, "args");
    json_add_count(arguments, "call", failure->place.number);
    json_add_text(arguments, "reason", failure->reason);
    write_event(trace, event);
}

void trace_finish(Trace *trace) {
    const FailureList *failures = &trace->job->failures.failures;
    for (size_t i = 0; i < failures->count; i++) {
        mark_failure(trace, &failures->items[i]);
    }
    fprintf(trace->out,
            "%s],\"otherData\":{\"note\":\"Times are those of the calls on the host, from a call's "
            "first record to its last. Kernels run later.\","
            "\"calls_without_time\":%" PRIu64 "}}\n",
            trace->events == 0 ? "{\"traceEvents\":[" : "", trace->untimed_calls);
}

void trace_free(Trace *trace) {
    map_free(&trace->named_threads);
    map_free(&trace->process_by_id);
    text_free(&trace->text);
}
