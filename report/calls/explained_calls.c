#include "report/calls/explained_calls.h"

#include <inttypes.h>

#include "model/calls/call_text.h"
#include "model/computation/preparation.h"
#include "report/calls/indented_call.h"
#include "report/formats/json.h"

// The next call of a thread that names an operation. It is zeroed until that call has come.
typedef struct Awaited {
    const char *operation;
    uint64_t call;
} Awaited;

// In the spool, each of these is followed by its two texts.
typedef struct {
    CallPlace place;
    const Awaited *awaited; // or NULL
    size_t head_size, body_size;
    bool computes;
} KeptCall;

// Adds the operation that a call computes, or that its own arguments say it prepares.
static bool add_named_operation(Text *text, const Call *call, Catalog *catalog) {
    if (call_computes(call)) {
        problem_format(text, &catalog_operation(catalog, call)->problem);
        return true;
    }
    return call_may_prepare(call) && !call->place.function->only_assembles &&
           preparation_format(text, call, catalog_computation(catalog, call));
}

void explained_calls_observe(void *context, const Call *call) {
    ExplainedCalls *calls = context;
    Catalog *catalog = &calls->job->catalog;
    steps_add(&calls->steps, call, catalog);
    Awaited *awaited = map_get(&calls->awaited_by_thread, call->place.thread->index);
    text_clear(&calls->body);
    if (awaited != NULL && add_named_operation(&calls->body, call, catalog)) {
        paged_memory_note_use(&catalog->paged);
        *awaited =
            (Awaited){arena_copy(&calls->arena, text_slice(&calls->body)), call->place.number};
        map_remove(&calls->awaited_by_thread, call->place.thread->index);
    }
}

static const Awaited *await_operation(ExplainedCalls *calls, const LogThread *thread) {
    Awaited *awaited = map_get(&calls->awaited_by_thread, thread->index);
    if (awaited == NULL) {
        calls->arena.overflow = &calls->job->catalog.paged;
        awaited = ARENA_NEW(&calls->arena, Awaited, 1);
        map_put(&calls->awaited_by_thread, thread->index, awaited);
    }
    return awaited;
}

// Long arguments are cut. A descriptor of the graph API is cut where its fields start.
static void add_short_arguments(Text *text, const Call *call, Arena *scratch) {
    enum { LONGEST = 100 };
    size_t start = text->size;
    call_format_arguments(text, call, scratch);
    size_t end = start + strlen(call->place.function->name) + LONGEST;
    const char *fields = strchr(text->data + start, '{');
    if (text->size > end) {
        bool is_graph = call->place.function->finalizes || call->place.function->only_assembles;
        text->size = is_graph && fields != NULL && fields < text->data + end
                         ? (size_t)(fields - text->data)
                         : end;
        text_add(text, " ...)");
    }
}

// `operation` is what a computing call computes, or what another call says it prepares; or NULL.
static void add_text_head(ExplainedCalls *calls, const Call *call, const char *operation) {
    Text *head = &calls->head;
    call_format_place(head, &call->place, calls->job->files.count > 1);
    if (call_computes(call)) {
        text_printf(head, "%s: %s", call->place.function->name, operation);
    } else if (calls->form == EXPLAIN_INDENTED) {
        text_add(head, call->place.function->name);
    } else {
        add_short_arguments(head, call, &calls->scratch);
    }
    if (call->status_source != STATUS_NOT_LOGGED) {
        text_printf(head, " -> %s", call->status);
    }
    if (!call_computes(call) && operation != NULL) {
        text_printf(head, " [prepares %s]", operation);
    }
}

// Adds the members of the object, without its braces.
static void add_json_head(ExplainedCalls *calls, const Call *call, const char *operation) {
    cJSON *object = json_document();
    json_add_place(object, &call->place);
    json_add_text(object, "time", call->time[0] != '\0' ? call->time : NULL);
    json_add_text(object, "status", call->status_source != STATUS_NOT_LOGGED ? call->status : NULL);
    if (call_computes(call)) {
        const Operation *computed = catalog_operation(&calls->job->catalog, call);
        cJSON *entry = json_add_object(object, "operation");
        json_add_problem(entry, &computed->problem);
        json_add_choice(entry, &computed->choice);
    } else if (operation != NULL) {
        json_add_preparation(object, operation, call->place.number, true);
    }
    json_format_members(&calls->head, object);
}

bool explained_calls_add(void *context, const Call *call) {
    ExplainedCalls *calls = context;
    Catalog *catalog = &calls->job->catalog;
    KeptCall kept;
    memset(&kept, 0, sizeof kept); // its padding goes to a file
    kept.place = call->place;
    kept.computes = call_computes(call);
    text_clear(&calls->head);
    text_clear(&calls->body);
    if (kept.computes) {
        operation_format(&calls->body, catalog_operation(catalog, call),
                         calls->form == EXPLAIN_INDENTED);
    } else if (!add_named_operation(&calls->body, call, catalog) && call_may_prepare(call)) {
        kept.awaited = await_operation(calls, call->place.thread);
    }
    (calls->form == EXPLAIN_BRIEF_JSON ? add_json_head : add_text_head)(
        calls, call, calls->body.size > 0 ? text_string(&calls->body) : NULL);
    text_clear(&calls->body);
    if (calls->form == EXPLAIN_INDENTED) {
        indented_call_format(&calls->body, call, &calls->scratch);
    }
    kept.head_size = calls->head.size;
    kept.body_size = calls->body.size;
    text_append(&calls->head, text_slice(&calls->body));
    calls->failed = !spool_append(&calls->calls, &kept, sizeof kept, &calls->error) ||
                    !spool_append(&calls->calls, calls->head.data, calls->head.size, &calls->error);
    return !calls->failed;
}

static void write_call(FILE *out, ExplainedCalls *calls, const KeptCall *kept, const char *texts) {
    StepPosition position;
    bool has_position = kept->computes && steps_position(&calls->steps, &kept->place, &position);
    paged_memory_note_use(calls->arena.overflow);
    const Awaited *awaited =
        kept->awaited != NULL && kept->awaited->operation != NULL ? kept->awaited : NULL;
    Text *line = &calls->body;
    text_clear(line);
    text_append(line, (Slice){texts, kept->head_size});
    if (calls->form == EXPLAIN_BRIEF_JSON) {
        cJSON *rest = cJSON_CreateObject();
        if (has_position) {
            json_add_step_position(rest, &position);
        } else if (awaited != NULL) {
            json_add_preparation(rest, awaited->operation, awaited->call, false);
        }
        json_format_members(line, rest);
        fprintf(out, "{%s}\n", text_string(line));
        return;
    }
    if (has_position) {
        text_add(line, " [");
        step_position_format(line, &position);
        text_add(line, "]");
    } else if (awaited != NULL && awaited == calls->last_written) {
        text_printf(line, " [probably prepares the operation of call %" PRIu64 "]", awaited->call);
    } else if (awaited != NULL) {
        calls->last_written = awaited;
        text_printf(line, " [probably prepares %s; see call %" PRIu64 "]", awaited->operation,
                    awaited->call);
    }
    Text printable = {0};
    text_add_printable(&printable, text_slice(line));
    text_add(&printable, "\n");
    text_append(&printable, (Slice){texts + kept->head_size, kept->body_size});
    fwrite(printable.data, 1, printable.size, out);
    text_free(&printable);
}

bool explained_calls_write(FILE *out, ExplainedCalls *calls, Error *error) {
    KeptCall kept;
    for (uint64_t at = 0; at < spool_size(&calls->calls) && !calls->failed && !ferror(out);) {
        calls->failed = !spool_read(&calls->calls, at, &kept, sizeof kept, &calls->error);
        size_t size = calls->failed ? 0 : kept.head_size + kept.body_size;
        text_clear(&calls->head);
        char *texts = text_reserve(&calls->head, size);
        calls->failed = calls->failed ||
                        !spool_read(&calls->calls, at + sizeof kept, texts, size, &calls->error);
        if (!calls->failed) {
            write_call(out, calls, &kept, texts);
        }
        at += sizeof kept + size;
    }
    if (calls->failed) {
        *error = calls->error;
    }
    return !calls->failed;
}

void explained_calls_free(ExplainedCalls *calls) {
    steps_free(&calls->steps);
    map_free(&calls->awaited_by_thread);
    spool_free(&calls->calls);
    arena_free(&calls->arena);
    arena_free(&calls->scratch);
    text_free(&calls->head);
    text_free(&calls->body);
}
