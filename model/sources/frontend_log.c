#include "model/sources/frontend_log.h"

#include "base/pattern.h"
#include "model/sources/frontend_graph.h"
#include "model/sources/status_text.h"

enum { MOST_GRAPH_BYTES = 96 * 1024 * 1024, MOST_EXECUTIONS = 500000, LONGEST_REASON = 400 };

#define SOURCE "the frontend's log"

// A distinct graph.
typedef struct FrontendEntry {
    FrontendGraph graph;
    GraphNote *note;
    uint64_t hash, line;
    const char *tag;       // of the plan that was built for it last, or NULL
    DescribedCall *error;  // its first, unless a plan was built after that
    bool has_call, is_new; // new: it has not run since its plan was built
} FrontendEntry;

// Plans are logged by their tags, which do not tell graphs of different sizes apart.
static FrontendEntry several_graphs;

static bool has_room(FrontendLog *log, uint64_t line) {
    if (log->first_unkept_line == 0 &&
        (log->out->arena->total > MOST_GRAPH_BYTES || log->out->calls.count >= MOST_EXECUTIONS)) {
        log->first_unkept_line = line;
    }
    return log->first_unkept_line == 0;
}

static FrontendEntry *add_entry(FrontendLog *log, Slice json, uint64_t hash) {
    Descriptions *out = log->out;
    FrontendEntry *entry = ARENA_NEW(out->arena, FrontendEntry, 1);
    Error error;
    *entry = (FrontendEntry){.hash = hash, .line = log->json_line};
    if (!frontend_graph_read(json,
                             (CreatedTensors){log->creations.list.items, log->creations.list.count},
                             out->arena, &entry->graph, &error)) {
        // A line of JSON that a terminal has wrapped may be a part of another program's message.
        if (!log->has_label) {
            return NULL;
        }
        error_format(&error, "the frontend's graph cannot be read: %s", error.message);
        out->on_damage(out->context, log->json_line, error.message);
    } else {
        entry->note = frontend_notes_add(log->notes, entry->graph.values.graph, entry->graph.names,
                                         out->arena);
        VECTOR_PUSH(&log->entries, entry);
    }
    map_put(&log->by_hash, hash, entry);
    return entry;
}

// Reads the graph whose JSON is waiting, if there is one.
static void settle_graph(FrontendLog *log) {
    if (log->json.size == 0) {
        return;
    }
    Slice json = text_slice(&log->json);
    Slice before = json;
    Slice rest = json;
    uint64_t gid = 0;
    bool has_gid = slice_take_until(&rest, "\"gid\":", &before) && slice_take_unsigned(&rest, &gid);
    uint64_t hash =
        hash_slice(hash_slice(log->creations.hash, before), has_gid ? rest : (Slice){0});
    log->building = map_get(&log->by_hash, hash);
    if (log->building == NULL && has_room(log, log->json_line)) {
        log->building = add_entry(log, json, hash);
    }
    if (log->building != NULL && has_gid && has_room(log, log->json_line)) {
        map_put(&log->by_gid, gid, log->building);
    }
    text_clear(&log->json);
    creations_clear(&log->creations);
}

static DescribedCall call_of(FrontendLog *log, FrontendEntry *entry, Slice tag, uint64_t line) {
    uint64_t key = hash_slice(entry->hash, tag);
    const GivenValues *given = map_get(&log->calls, key);
    if (given == NULL) {
        Engine engine;
        engine_of_tag(tag, log->out->arena, &engine);
        given = source_execution(entry->graph.values, &engine, entry->hash, log->out->arena);
        map_put(&log->calls, key, (void *)given);
    }
    return (DescribedCall){GRAPH_FUNCTION,          given,        ORIGIN_FRONTEND,
                           .report.source = SOURCE, .line = line, .version = entry->graph.version};
}

static bool is_readable(const FrontendEntry *entry) {
    return entry != NULL && entry->note != NULL;
}

// "ERROR: MESSAGE. GRAPH_NOT_SUPPORTED because (CONDITION) at FILE:LINE"
static void set_failure(DescribedCall *call, uint64_t line, Slice error, Arena *arena) {
    // The frontend returns this code with that line, and does not log it.
    Slice code =
        slice_of(slice_starts_with(error, "No valid engine configs") ? "HEURISTIC_QUERY_FAILED"
                                                                     : STATUS_UNKNOWN);
    Slice reason = error;
    pattern_capture("\\b([A-Z][A-Z_]{8,})\"?\\]? because ", error, &code);
    pattern_capture("^(.*?)(?:\\.? \\[?\"?[A-Z_]{9,}\"?\\]? because | at \\S+:\\d+)", error,
                    &reason);
    described_call_set_status(call, code);
    status_in_text(error, call->status);
    call->status_line = line;
    reason.size = reason.size < LONGEST_REASON ? reason.size : LONGEST_REASON;
    call->report.reason = arena_copy(arena, reason);
}

// The first error has the reason, and the later ones only pass it on.
static void add_error(FrontendLog *log, uint64_t line, Slice error) {
    settle_graph(log);
    FrontendEntry *entry = log->building;
    if (log->running != NULL) {
        set_failure(log->running, line, error, log->out->arena);
        log->running = NULL;
        log->building = NULL;
    } else if (is_readable(entry) && entry->error == NULL && has_room(log, line)) {
        entry->error = ARENA_NEW(log->out->arena, DescribedCall, 1);
        *entry->error = call_of(log, entry, (Slice){0}, entry->line);
        set_failure(entry->error, line, error, log->out->arena);
        if (entry->has_call && !entry->is_new) {
            entry->error->report.doubt = "The error names no graph. This is the last one that was "
                                         "built, and it has run before.";
        }
    }
}

static void add_plan(FrontendLog *log, uint64_t line, Slice tag) {
    settle_graph(log);
    FrontendEntry *entry = log->building;
    if (entry == NULL || !has_room(log, line)) {
        return;
    }
    uint64_t key = hash_slice(0, tag);
    const FrontendEntry *other = map_get(&log->by_tag, key);
    map_put(&log->by_tag, key, other == NULL || other == entry ? entry : &several_graphs);
    if (entry->tag == NULL || !slice_is(tag, entry->tag)) {
        entry->tag = arena_copy(log->out->arena, tag);
    }
    entry->error = NULL;
    entry->is_new = true;
}

static void keep_dumps(FrontendLog *log, const FrontendEntry *entry) {
    for (size_t i = 0; i < log->dumps.count && is_readable(entry); i++) {
        const TensorNote *dump = &log->dumps.items[i];
        TensorNote *tensor = graph_note_tensor(entry->note, dump->uid);
        if (tensor == NULL) {
            continue;
        }
        if (tensor->dumps++ == 0) {
            tensor->first = integers_copy(dump->last, log->out->arena);
        }
        if (tensor->last.count != dump->last.count) {
            tensor->last = integers_copy(dump->last, log->out->arena);
        }
        memcpy((void *)tensor->last.items, dump->last.items, dump->last.count * sizeof(int64_t));
    }
    log->dumps.count = 0;
    arena_reset(&log->dump_arena);
}

// Before version 2.0 of the JSON, an execution names only its plan. A program runs a graph as soon
// as it has built it, so that tells which graph it is the first time.
static FrontendEntry *executed_graph(FrontendLog *log, Slice tag) {
    FrontendEntry *latest = log->building;
    FrontendEntry *entry = log->named != NULL ? log->named
                           : latest != NULL && latest->is_new && slice_is(tag, latest->tag)
                               ? latest
                               : map_get(&log->by_tag, hash_slice(0, tag));
    log->named = NULL;
    return entry != &several_graphs ? entry : NULL;
}

static void add_execution(FrontendLog *log, uint64_t line, Slice tag) {
    settle_graph(log);
    FrontendEntry *entry = executed_graph(log, tag);
    log->running = NULL;
    if (entry == NULL && log->unattributed++ == 0) {
        log->first_unattributed_line = line;
    }
    bool is_kept = is_readable(entry) && has_room(log, line);
    if (is_kept) {
        DescribedCall call = call_of(log, entry, tag, line);
        log->running = descriptions_add(log->out, &call);
        entry->has_call = true;
        entry->is_new = false;
        entry->error = NULL;
    }
    keep_dumps(log, is_kept ? entry : NULL);
}

// "Tensor Dump uid: 4 Name: lengths Data: [100, 37, 128]"
static void add_dump(FrontendLog *log, Slice text) {
    TensorNote dump = {0};
    if (slice_take_until(&text, "id: ", &(Slice){0}) && slice_take_signed(&text, &dump.uid) &&
        slice_take_until(&text, " Data: [", &(Slice){0}) && !slice_starts_with(text, "0x") &&
        log->dumps.count < GRAPH_KNOB_LIMIT) {
        dump.last = integers_of_list(text, LONGEST_DUMP, &log->dump_arena);
        VECTOR_PUSH(&log->dumps, dump);
    }
}

static void add_labelled_line(FrontendLog *log, uint64_t line, Slice text) {
    Slice tag;
    uint64_t gid = 0;
    log->has_label = true;
    text = slice_trim(text);
    if (slice_take(&text, "ERROR: ")) {
        add_error(log, line, text);
    } else if (slice_take(&text, "CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR : ") &&
               slice_take_piece(&text, ',', &tag)) {
        add_plan(log, line, tag);
    } else if (slice_take(&text, "INFO: Executing gid ") && slice_take_unsigned(&text, &gid)) {
        settle_graph(log);
        log->named = map_get(&log->by_gid, gid);
    } else if (slice_take(&text, "INFO: Executing ") && slice_take_until(&text, "...", &tag)) {
        add_execution(log, line, tag);
    } else if (slice_starts_with(text, "INFO: Executed ") && log->running != NULL) {
        described_call_set_status(log->running, slice_of(STATUS_SUCCESS));
        log->running = NULL;
    } else if (slice_take(&text, "Tensor Dump ")) {
        add_dump(log, text);
    } else if (log->json.size > 0) {
        creations_add_line(&log->creations, text);
    }
}

void frontend_log_add_line(FrontendLog *log, uint64_t line, Slice text) {
    const char *json = slice_find(text, "{\"context\":{");
    log->awaits_quoted |= slice_find(text, "frontend json") != NULL;
    if (json != NULL && !log->awaits_quoted) {
        settle_graph(log);
        text_append(&log->json, slice_trim(slice_between(json, slice_end(text))));
        log->json_line = line;
        log->running = NULL;
    } else if (json != NULL) {
        log->awaits_quoted = false;
    } else if (slice_take_until(&text, FRONTEND_LABEL, &(Slice){0})) {
        add_labelled_line(log, line, text);
    } else if (log->json.size > 0) {
        creations_add_line(&log->creations, text);
    }
}

// A graph that was refused is a failure, and one that was only built is listed without a status.
static void add_graphs_that_did_not_run(FrontendLog *log) {
    Descriptions *out = log->out;
    uint64_t last_run = out->calls.count > 0 ? out->calls.items[out->calls.count - 1]->line : 0;
    for (size_t i = 0; i < log->entries.count; i++) {
        FrontendEntry *entry = log->entries.items[i];
        if (entry->error != NULL) {
            if (last_run > entry->error->status_line && entry->error->report.doubt == NULL) {
                entry->error->report.doubt = "Other graphs ran after it, so the program may only "
                                             "have been asking whether cuDNN supports this one.";
            }
            VECTOR_PUSH(&out->calls, entry->error);
        } else if (!entry->has_call) {
            DescribedCall call =
                call_of(log, entry, slice_of(entry->tag != NULL ? entry->tag : ""), entry->line);
            descriptions_add(out, &call);
        }
    }
}

void frontend_log_finish(FrontendLog *log) {
    Descriptions *out = log->out;
    settle_graph(log);
    add_graphs_that_did_not_run(log);
    if (log->first_unkept_line != 0) {
        out->on_damage(out->context, log->first_unkept_line,
                       "the frontend's log is left out from here on: the limits are 96 MiB of "
                       "graphs and 500,000 executions");
    }
    text_free(&log->json);
    creations_free(&log->creations);
    VECTOR_FREE(&log->entries);
    VECTOR_FREE(&log->dumps);
    arena_free(&log->dump_arena);
    map_free(&log->by_hash);
    map_free(&log->by_gid);
    map_free(&log->by_tag);
    map_free(&log->calls);
}
