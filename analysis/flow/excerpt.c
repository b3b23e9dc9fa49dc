#include "analysis/flow/excerpt.h"

static void store_text(Excerpt *excerpt, const CallTag *tag, Slice text, bool selected,
                       size_t need_count) {
    ExcerptCall call = {*tag,
                        selected,
                        spool_size(&excerpt->text),
                        text.size,
                        excerpt->needs.count - need_count,
                        need_count};
    VECTOR_PUSH(&excerpt->calls, call);
    excerpt->failed =
        excerpt->failed || !spool_append(&excerpt->text, text.data, text.size, &excerpt->error);
}

static void store(Excerpt *excerpt, const CallTag *tag, Slice text, bool selected,
                  CallText *const *needs, size_t need_count) {
    for (size_t i = 0; i < need_count; i++) {
        if (!needs[i]->stored) {
            store_text(excerpt, &needs[i]->tag, text_slice(&needs[i]->text), false, 0);
        }
        needs[i]->stored = true;
        VECTOR_PUSH(&excerpt->needs, needs[i]->tag.order);
    }
    store_text(excerpt, tag, text, selected, need_count);
}

static CallText copy_of(const CallTag *tag, const Text *text) {
    CallText copy = {.tag = *tag};
    text_append(&copy.text, text_slice(text));
    return copy;
}

static void waiting_call_free(WaitingCall *waiting) {
    for (size_t i = 0; i < waiting->needs.count; i++) {
        text_free(&waiting->needs.items[i].text);
    }
    VECTOR_FREE(&waiting->needs);
    text_free(&waiting->call.text);
    text_free(&waiting->settler.text);
}

static void keep_among_last(Excerpt *excerpt, const CallTag *tag, const Call *call,
                            CallText *const *needs, size_t need_count) {
    uint64_t most = selection_last(excerpt->selection);
    if (excerpt->last.count < most) {
        VECTOR_PUSH(&excerpt->last, (WaitingCall){0});
    }
    WaitingCall *waiting = &excerpt->last.items[excerpt->offered++ % most];
    waiting_call_free(waiting);
    waiting->call = copy_of(tag, &call->raw);
    for (size_t i = 0; i < need_count; i++) {
        VECTOR_PUSH(&waiting->needs, copy_of(&needs[i]->tag, &needs[i]->text));
    }
}

static void keep_with_failure(Excerpt *excerpt, const CallTag *tag, const Call *call) {
    for (size_t back = 1; back <= excerpt->last.count; back++) {
        WaitingCall *waiting =
            &excerpt->last.items[(excerpt->offered - back) % excerpt->last.count];
        if (waiting->call.tag.failed && waiting->call.tag.place.thread == tag->place.thread) {
            text_free(&waiting->settler.text);
            waiting->settler = copy_of(tag, &call->raw);
            return;
        }
    }
}

void excerpt_add(void *context, const Call *call) {
    Excerpt *excerpt = context;
    Job *job = excerpt->job;
    CallTag tag = call_tag(call, ++excerpt->seen);
    bool selected = selection_admits(excerpt->selection, call, job->files.count > 1) &&
                    (excerpt->wanted == NULL || excerpt->wanted(call));
    // A question about no call's status would be taken to be about the call before it here.
    selected &= tag.failed || !function_has(call->place.function, FUNCTION_NAMES_STATUS);
    excerpt->without_records += selected && call->origin != ORIGIN_LOG;
    tag.settles = dependencies_settle_probe(&excerpt->dependencies, job, call, tag.order);
    if ((selected || tag.settles) && call->raw.size > 0) {
        CallText *needs[MOST_NEEDS];
        size_t need_count = dependencies_of(&excerpt->dependencies, job, call, needs);
        if (selection_last(excerpt->selection) == 0) {
            store(excerpt, &tag, text_slice(&call->raw), selected, needs, need_count);
        } else if (selected) {
            keep_among_last(excerpt, &tag, call, needs, need_count);
        } else {
            keep_with_failure(excerpt, &tag, call);
        }
        if (tag.failed) {
            dependencies_note_failure(&excerpt->dependencies, job, call);
        }
    }
    dependencies_add(&excerpt->dependencies, job, call, tag.order);
}

static int by_order(const void *one, const void *other) {
    uint64_t a = ((const ExcerptCall *)one)->tag.order;
    uint64_t b = ((const ExcerptCall *)other)->tag.order;
    return (a > b) - (a < b);
}

bool excerpt_finish(Excerpt *excerpt) {
    for (size_t i = 0; i < excerpt->last.count; i++) {
        WaitingCall *waiting = &excerpt->last.items[i];
        CallText *needs[MOST_NEEDS];
        for (size_t k = 0; k < waiting->needs.count; k++) {
            needs[k] = &waiting->needs.items[k];
        }
        store(excerpt, &waiting->call.tag, text_slice(&waiting->call.text), true, needs,
              waiting->needs.count);
        if (waiting->settler.text.size > 0) {
            store_text(excerpt, &waiting->settler.tag, text_slice(&waiting->settler.text), false,
                       0);
        }
    }
    ExcerptCall *calls = excerpt->calls.items;
    if (excerpt->calls.count > 1) {
        qsort(calls, excerpt->calls.count, sizeof *calls, by_order);
    }
    // A call may have been stored as selected, and again as needed.
    size_t kept = 0;
    for (size_t i = 0; i < excerpt->calls.count; i++) {
        if (kept == 0 || calls[i].tag.order != calls[kept - 1].tag.order) {
            calls[kept++] = calls[i];
        } else if (calls[i].selected) {
            calls[kept - 1] = calls[i];
        }
    }
    excerpt->calls.count = kept;
    return !excerpt->failed;
}

void excerpt_add_needs(const Excerpt *excerpt, bool *chosen) {
    const ExcerptCall *calls = excerpt->calls.items;
    Map open = {0}; // the threads with a chosen failure
    for (size_t i = 0; i < excerpt->calls.count; i++) {
        const CallTag *tag = &calls[i].tag;
        if (chosen[i] && tag->failed && failures_is_probe(&excerpt->job->failures, &tag->place)) {
            map_put(&open, tag->place.thread->index, chosen);
        }
        chosen[i] |= tag->settles && map_remove(&open, tag->place.thread->index) != NULL;
    }
    map_free(&open);
    for (size_t i = excerpt->calls.count; i-- > 0;) {
        for (size_t k = 0; chosen[i] && k < calls[i].need_count; k++) {
            ExcerptCall key = {.tag.order = excerpt->needs.items[calls[i].first_need + k]};
            const ExcerptCall *need =
                bsearch(&key, calls, excerpt->calls.count, sizeof key, by_order);
            chosen[need - calls] = true;
        }
    }
}

bool excerpt_read_text(Excerpt *excerpt, size_t index, Text *text) {
    const ExcerptCall *call = &excerpt->calls.items[index];
    char *bytes = memory_resize(NULL, call->size, 1);
    excerpt->failed = !spool_read(&excerpt->text, call->offset, bytes, call->size, &excerpt->error);
    text_clear(text);
    text_append(text, (Slice){bytes, excerpt->failed ? 0 : call->size});
    free(bytes);
    return !excerpt->failed;
}

void excerpt_free(Excerpt *excerpt) {
    for (size_t i = 0; i < excerpt->last.count; i++) {
        waiting_call_free(&excerpt->last.items[i]);
    }
    VECTOR_FREE(&excerpt->last);
    VECTOR_FREE(&excerpt->calls);
    VECTOR_FREE(&excerpt->needs);
    spool_free(&excerpt->text);
    dependencies_free(&excerpt->dependencies);
}

void log_writer_add(LogWriter *writer, const CallTag *tag, Slice text) {
    LogProcess *process = tag->place.thread->process;
    if (map_get(&writer->process_by_id, process->id) == NULL) {
        map_put(&writer->process_by_id, process->id, process);
    }
    // Without the gap, a status would be pinned on whichever call now stands before it.
    if (tag->after_gap && writer->has_arguments) {
        fputs("[...]\n", writer->out);
        writer->lines++;
    }
    writer->has_arguments |= tag->has_arguments;
    writer->lines += slice_count_lines(text);
    if (map_get(&writer->process_by_id, process->id) == process) {
        fwrite(text.data, 1, text.size, writer->out);
        return;
    }
    // Containers share process ids, and a label keeps them apart.
    for (Slice line; slice_take_line(&text, &line);) {
        fprintf(writer->out, "[process %zu] %.*s\n", process->index + 1, SLICE_ARGS(line));
    }
}

void log_writer_finish(LogWriter *writer, const Environment *environment) {
    if (environment->remade != REMADE_NOT) {
        fprintf(writer->out, "%s\n", remade_marks[environment->remade]);
    }
}

void log_writer_free(LogWriter *writer) {
    map_free(&writer->process_by_id);
}
