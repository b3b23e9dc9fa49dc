#include "analysis/flow/excerpt.h"

static ExcerptCall spool_text(Excerpt *excerpt, const CallTag *tag, Slice text) {
    ExcerptCall call = {*tag, .offset = spool_size(&excerpt->text), text.size};
    excerpt->failed =
        excerpt->failed || !spool_append(&excerpt->text, text.data, text.size, &excerpt->error);
    return call;
}

// The call's needs are the last `need_count` of the excerpt's.
static void store_text(Excerpt *excerpt, const CallTag *tag, Slice text, bool selected,
                       size_t need_count) {
    ExcerptCall call = spool_text(excerpt, tag, text);
    call.selected = selected;
    call.first_need = excerpt->needs.count - need_count;
    call.need_count = need_count;
    VECTOR_PUSH(&excerpt->calls, call);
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

static void pack_text(Text *packed, const CallTag *tag, const Text *text) {
    text_append(packed, (Slice){(const char *)tag, sizeof *tag});
    text_append(packed, (Slice){(const char *)&text->size, sizeof text->size});
    text_append(packed, text_slice(text));
}

static Slice take_packed_text(Slice *packed, CallTag *tag) {
    Slice text = {packed->data + sizeof *tag + sizeof text.size, 0};
    memcpy(tag, packed->data, sizeof *tag);
    memcpy(&text.size, packed->data + sizeof *tag, sizeof text.size);
    *packed = slice_between(text.data + text.size, slice_end(*packed));
    return text;
}

static void keep_among_last(Excerpt *excerpt, const CallTag *tag, const Call *call,
                            CallText *const *needs, size_t need_count) {
    text_clear(&excerpt->packed);
    for (size_t i = 0; i < need_count; i++) {
        pack_text(&excerpt->packed, &needs[i]->tag, &needs[i]->text);
    }
    pack_text(&excerpt->packed, tag, &call->raw);
    excerpt->failed =
        excerpt->failed || !last_items_add(&excerpt->last, selection_last(excerpt->selection),
                                           text_slice(&excerpt->packed), &excerpt->error);
    if (tag->failed) {
        uint64_t *order = map_get(&excerpt->last_failures, tag->place.thread->index);
        order = order != NULL ? order : ARENA_NEW(&excerpt->arena, uint64_t, 1);
        *order = tag->order;
        map_put(&excerpt->last_failures, tag->place.thread->index, order);
    }
}

static void keep_with_failure(Excerpt *excerpt, const CallTag *tag, const Call *call) {
    const uint64_t *failure = map_get(&excerpt->last_failures, tag->place.thread->index);
    if (failure != NULL) {
        SettlingCall settling = {*failure, spool_text(excerpt, tag, text_slice(&call->raw))};
        VECTOR_PUSH(&excerpt->settling, settling);
    }
}

void excerpt_add(void *context, const Call *call) {
    Excerpt *excerpt = context;
    Job *job = excerpt->job;
    CallTag tag = call_tag(call, ++excerpt->seen);
    bool selected =
        selection_admits(excerpt->selection, call, &job->catalog, job->files.count > 1) &&
        (excerpt->wanted == NULL || excerpt->wanted(call));
    // A cudnnGetErrorString is kept with the call that it is about. Alone in an excerpt, it would
    // seem to be about whichever call stands before it.
    selected &= tag.failed || !function_has(call->place.function, FUNCTION_NAMES_STATUS);
    excerpt->without_records += selected && call->origin != ORIGIN_LOG;
    tag.reveals_probe = dependencies_reveals_probe(&excerpt->dependencies, job, call, tag.order);
    if ((selected || tag.reveals_probe) && call->raw.size > 0) {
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

// Sets the bit, and says whether it was set before.
static bool test_and_set(uint8_t *bits, uint64_t index) {
    bool was_set = (bits[index / 8] >> index % 8 & 1) != 0;
    bits[index / 8] |= (uint8_t)(1 << index % 8);
    return was_set;
}

static bool read_next_of_last(Excerpt *excerpt, LastItemsCursor *cursor) {
    excerpt->failed = excerpt->failed ||
                      !last_items_read(&excerpt->last, cursor, &excerpt->packed, &excerpt->error);
    return !excerpt->failed;
}

// Stores the calls that the last ones depend on, and with `also_selected` those calls themselves.
static void store_last(Excerpt *excerpt, bool also_selected) {
    uint8_t *present = memory_zeroed(excerpt->seen / 8 + 1, 1); // a bit for each `order`
    uint64_t first_order = UINT64_MAX;
    LastItemsCursor cursor = {0};
    for (uint64_t i = 0; i < excerpt->last.count && read_next_of_last(excerpt, &cursor); i++) {
        Slice packed = text_slice(&excerpt->packed);
        CallTag tag;
        Slice text = take_packed_text(&packed, &tag);
        size_t need_count = 0;
        for (; packed.size > 0; text = take_packed_text(&packed, &tag), need_count++) {
            if (!test_and_set(present, tag.order)) {
                store_text(excerpt, &tag, text, false, 0);
            }
            if (also_selected) {
                VECTOR_PUSH(&excerpt->needs, tag.order);
            }
        }
        test_and_set(present, tag.order);
        first_order = i == 0 ? tag.order : first_order;
        if (also_selected) {
            store_text(excerpt, &tag, text, true, need_count);
        }
    }
    for (size_t i = 0; i < excerpt->settling.count; i++) {
        if (excerpt->settling.items[i].failure >= first_order) {
            VECTOR_PUSH(&excerpt->calls, excerpt->settling.items[i].call);
        }
    }
    free(present);
}

static void put_in_order(Excerpt *excerpt) {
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
}

bool excerpt_finish(Excerpt *excerpt) {
    store_last(excerpt, true);
    put_in_order(excerpt);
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
        chosen[i] |= tag->reveals_probe && map_remove(&open, tag->place.thread->index) != NULL;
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
    text_clear(text);
    char *bytes = text_reserve(text, call->size);
    excerpt->failed = !spool_read(&excerpt->text, call->offset, bytes, call->size, &excerpt->error);
    text->size = excerpt->failed ? 0 : call->size;
    bytes[text->size] = '\0';
    return !excerpt->failed;
}

// Writes the stored calls from `*next` on that come before `order`.
static void write_stored(Excerpt *excerpt, LogWriter *writer, size_t *next, uint64_t order) {
    Text text = {0};
    for (; *next < excerpt->calls.count && excerpt->calls.items[*next].tag.order < order &&
           !excerpt->failed && excerpt_read_text(excerpt, *next, &text);
         ++*next) {
        log_writer_add(writer, &excerpt->calls.items[*next].tag, text_slice(&text));
    }
    text_free(&text);
}

uint64_t excerpt_write(Excerpt *excerpt, LogWriter *writer) {
    store_last(excerpt, false);
    put_in_order(excerpt);
    size_t next = 0;
    LastItemsCursor cursor = {0};
    for (uint64_t i = 0; i < excerpt->last.count && read_next_of_last(excerpt, &cursor); i++) {
        Slice packed = text_slice(&excerpt->packed);
        CallTag tag;
        Slice text = take_packed_text(&packed, &tag);
        while (packed.size > 0) { // The call comes after its needs.
            text = take_packed_text(&packed, &tag);
        }
        write_stored(excerpt, writer, &next, tag.order);
        log_writer_add(writer, &tag, text);
    }
    write_stored(excerpt, writer, &next, UINT64_MAX);
    return excerpt->last.count + excerpt->calls.count;
}

void excerpt_free(Excerpt *excerpt) {
    last_items_free(&excerpt->last);
    text_free(&excerpt->packed);
    map_free(&excerpt->last_failures);
    VECTOR_FREE(&excerpt->settling);
    arena_free(&excerpt->arena);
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
    // Without a mark for the gap, a reader would give the status to whichever call stands before it
    // in the excerpt.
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
