// XLA prints a convolution when its autotuner fails on it, takes long over it, or gets different
// results from two engines.
#include "base/pattern.h"
#include "model/sources/framework_messages.h"
#include "model/sources/status_text.h"
#include "model/sources/xla_convolution.h"

enum { LONGEST_OPENING = 500, LONGEST_ERROR = 400 };

#define PROFILING_FAILURE "Profilingfailureon"

typedef struct {
    MessageState *state;
    const ConsoleText *text;
    FrameworkConvolution convolution; // in the scratch arena
    uint64_t hash, line;
    const char *call;
} Message;

static const GivenValues *keep_values(const Message *message, Slice tag) {
    Arena *arena = message->state->out->arena;
    FrameworkConvolution convolution;
    Error error;
    Engine engine;
    xla_read_convolution(text_slice(&message->text->joined), message->call, arena, &convolution,
                         &(uint64_t){0}, &error);
    engine_of_tag(tag, arena, &engine);
    CallValues values = {.graph = framework_convolution_graph(&convolution, arena, &error),
                         .assumption = "XLA's message gives neither the compute type nor the "
                                       "alignment; those that XLA usually asks for were used"};
    return source_execution(values, &engine, message->hash, arena);
}

// How much the call says about a failure.
static int weight_of(const DescribedCall *call) {
    return !described_call_failed(call)                ? 0
           : call->report.doubt != NULL                ? 1
           : strcmp(call->status, STATUS_UNKNOWN) == 0 ? 2
                                                       : 3;
}

// One convolution is printed up to three times, and only the last time with its engines. So a call
// without an engine is kept under the convolution's hash, for a later message to improve on.
static void add_call(const Message *message, Slice tag, DescribedCall call) {
    MessageState *state = message->state;
    DescribedCall *vague = map_get(&state->seen, message->hash);
    bool is_vague = vague != NULL && !vague->given->values->engine->known;
    bool says_more = is_vague && weight_of(&call) + (tag.size > 0) > weight_of(vague);
    uint64_t key = hash_slice(hash_slice(message->hash + (call.report.doubt != NULL), tag),
                              slice_of(call.status));
    if ((tag.size == 0 && vague != NULL && weight_of(&call) <= weight_of(vague)) ||
        !message_is_new(state, key)) {
        return;
    }
    call.function = GRAPH_FUNCTION;
    call.origin = ORIGIN_MESSAGE;
    call.report.source = "XLA's message";
    call.line = message->line;
    call.given = keep_values(message, tag);
    if (says_more) {
        *vague = call;
    } else {
        map_put(&state->seen, message->hash, descriptions_add(state->out, &call));
    }
}

// The status is read from the lines as they are, since the joined text runs it into the next word.
static bool read_status(const ConsoleText *text, Slice error, DescribedCall *call) {
    Slice found;
    if (!pattern_capture("(CUDNN_STATUS_[A-Z_]+|cudnnstatus:\\d+)", error, &found)) {
        return false;
    }
    call->status_line = console_text_line(text, found.data)->number;
    if (slice_take(&found, "cudnnstatus:")) {
        Text spaced = {0};
        text_printf(&spaced, "cudnn status: %.*s", SLICE_ARGS(found));
        bool named = status_in_text(text_slice(&spaced), call->status);
        text_free(&spaced);
        return named;
    }
    // The capital that starts the next line is not a part of the name.
    const char *end = slice_end(found);
    const ConsoleLine *last = console_text_line(text, end - 1);
    found.size -= text->joined.data + last->joined_start == end - 1 && *end >= 'a' && *end <= 'z';
    return status_in_text(found, call->status);
}

// "Profiling failure on cuDNN engine eng28{k2=3,k3=0}: UNKNOWN: CUDNN_STATUS_EXECUTION_FAILED"
static bool add_failed_engines(const Message *message, Slice after) {
    bool found = false;
    while (slice_take_until(&after, PROFILING_FAILURE, &(Slice){0})) {
        Slice error = slice_from(after, after.data, LONGEST_ERROR);
        const char *next = slice_find(error, PROFILING_FAILURE);
        error = next != NULL ? slice_between(error.data, next) : error;
        Slice tag = {0};
        pattern_capture("^\\w+?engine(eng\\d+\\{[^}]*\\})", error, &tag);
        DescribedCall call = {.status = STATUS_UNKNOWN};
        read_status(message->text, error, &call);
        add_call(message, tag, call);
        found = true;
    }
    return found;
}

static void add_calls(const Message *message, Slice before, Slice after) {
    Slice tag = {0};
    if (slice_find(before, "Allalgorithmstriedfor") != NULL && add_failed_engines(message, after)) {
        return;
    }
    if (slice_find(before, "Allalgorithmstriedfor") != NULL ||
        slice_find(before, "Failedtodeterminebest") != NULL ||
        slice_find(before, "anysupportedconfigs") != NULL ||
        slice_find(before, "Autotuningfailedfor") != NULL) {
        add_call(message, tag, (DescribedCall){.status = STATUS_UNKNOWN});
    } else if (slice_find(before, "tryingfallbackalgorithms") != NULL) {
        add_call(message, tag,
                 (DescribedCall){.status = STATUS_UNKNOWN,
                                 .report.doubt =
                                     "XLA went on to its fallback engines, and the "
                                     "message does not say whether one of them worked."});
    } else if (pattern_capture("\\}for(eng\\d+\\{[^}]*\\})vseng", after, &tag)) {
        add_call(message, tag, (DescribedCall){0});
        pattern_capture("\\}vs(eng\\d+\\{[^}]*\\})", after, &tag);
        add_call(message, tag, (DescribedCall){0});
    } else {
        pattern_capture("Tryingalgorithm(eng\\d+\\{[^}]*\\})forconv[^{]*\\{[^{]*\\{0\\}\\)$",
                        before, &tag);
        add_call(message, tag, (DescribedCall){0});
    }
}

void xla_read_messages(MessageState *state, const ConsoleText *text) {
    Slice joined = text_slice(&text->joined);
    Slice cursor = joined;
    for (Slice before; state->out->calls.count < MOST_DESCRIBED_CALLS &&
                       slice_take_until(&cursor, "custom-call(", &before);) {
        const char *call = slice_end(before);
        const char *next = slice_find(cursor, "custom-call(");
        Slice after = slice_from(next != NULL ? slice_between(cursor.data, next) : cursor,
                                 cursor.data, LONGEST_CONSOLE_MESSAGE);
        if (!console_text_is_fresh(text, call) || slice_find(after, "dim_labels=") == NULL) {
            continue;
        }
        Message message = {state, text, .line = console_text_line(text, call)->number,
                           .call = call};
        Error error;
        arena_reset(&state->scratch);
        if (xla_read_convolution(joined, call, &state->scratch, &message.convolution, &message.hash,
                                 &error) &&
            framework_convolution_graph(&message.convolution, &state->scratch, &error) != NULL) {
            add_calls(&message, slice_before(before, call, LONGEST_OPENING), after);
        } else if (state->unreadable_line == 0) {
            state->unreadable_line = message.line;
            error_format(&state->unreadable, "XLA's convolution cannot be rebuilt: %s",
                         error.message);
        }
    }
}
