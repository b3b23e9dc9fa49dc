// When cudnn-frontend cannot build a graph, ONNX Runtime prints the frontend's error code and then
// "with the cudnn frontend json:" and the graph.
#include "base/pattern.h"
#include "model/sources/framework_messages.h"
#include "model/sources/frontend_graph.h"

enum { LONGEST_OPENING = 4096 };

#define ANNOUNCEMENT "cudnnfrontendjson"

// The JSON object that starts in the text, or nothing if it is not closed.
static Slice first_object(Slice text) {
    const char *start = slice_find(slice_from(text, text.data, LONGEST_OPENING), "{\"");
    size_t depth = 0;
    bool is_quoted = false;
    for (const char *at = start; at != NULL && at < slice_end(text); at++) {
        is_quoted ^= *at == '"';
        depth += !is_quoted && *at == '{';
        if (!is_quoted && *at == '}' && --depth == 0) {
            return slice_between(start, at + 1);
        }
    }
    return (Slice){0};
}

static void add_call(MessageState *state, const ConsoleText *text, Slice before, Slice json) {
    Descriptions *out = state->out;
    DescribedCall call = {GRAPH_FUNCTION, .origin = ORIGIN_MESSAGE,
                          .report.source = "ONNX Runtime's message", .status = STATUS_UNKNOWN,
                          .line = console_text_line(text, slice_end(before))->number};
    FrontendGraph graph;
    Error error;
    if (!frontend_graph_read(json, (CreatedTensors){0}, out->arena, &graph, &error)) {
        error_format(&error, "ONNX Runtime's graph cannot be read: %s", error.message);
        out->on_damage(out->context, call.line, error.message);
        return;
    }
    const char *failure = slice_find_last(before, "CUDNN_FEfailure");
    Slice code;
    if (failure != NULL && pattern_capture("^CUDNN_FEfailure\\d+:([A-Z_]+);",
                                           slice_between(failure, slice_end(before)), &code)) {
        described_call_set_status(&call, code);
        call.status_line = console_text_line(text, failure)->number;
    }
    call.version = graph.version;
    call.given = source_execution(graph.values, NULL, hash_slice(0, json), out->arena);
    descriptions_add(out, &call);
}

void onnxruntime_read_messages(MessageState *state, const ConsoleText *text) {
    Slice cursor = text_slice(&text->joined);
    for (Slice before; slice_take_until(&cursor, ANNOUNCEMENT, &before);) {
        if (!console_text_is_fresh(text, slice_end(before))) {
            continue;
        }
        const char *next = slice_find(cursor, ANNOUNCEMENT);
        Slice after = next != NULL ? slice_between(cursor.data, next) : cursor;
        Slice json = first_object(slice_from(after, after.data, LONGEST_CONSOLE_MESSAGE));
        if (message_is_new(state, hash_slice(0, json))) {
            add_call(state, text, slice_before(before, slice_end(before), LONGEST_OPENING), json);
        }
    }
}
