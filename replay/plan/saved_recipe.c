#include "replay/plan/saved_recipe.h"

#include "replay/plan/saved_index.h"

typedef struct {
    Recipe *recipe;
    const CallValues *values;
    SavedRequest *request;
    SavedCall *saved;
    Arena *arena;
} Attaching;

static void refuse(SavedRequest *request, const char *why) {
    Text name = {0};
    text_add_printable(&name, slice_of(request->name));
    error_format(&request->error,
                 "the saved values in %s %s: %s\nWithout that file, the call gets synthetic values",
                 text_string(&name), why, request->error.message);
    text_free(&name);
}

bool saved_request_of_call(SavedSource *source, Job *job, const Call *call, Arena *scratch,
                           SavedRequest *request) {
    request->key = 0;
    request->error.message[0] = '\0';
    if (!call->has_recorded_facts || call->given != NULL || !call_computes(call) ||
        source->use == SAVED_USE_NOTHING) {
        return true;
    }
    Recorded recorded = recorded_decode(call, scratch);
    if (recorded.values_file == NULL) {
        return true;
    }
    *request = (SavedRequest){source, .name = recorded.values_file};
    bool is_borrowed = source->borrowed != NULL;
    if (!saved_files_read(is_borrowed ? source->borrowed : &source->own,
                          is_borrowed ? source->job : job,
                          is_borrowed ? source->log : call->place.thread->process->file,
                          request->name, &request->file, &request->error)) {
        refuse(request, "cannot be read");
        return false;
    }
    // Calls with other index data get a recipe each, unless their files are all missing.
    request->key = hash_number(1, (uintptr_t)request->file);
    if (!saved_name_is_index(request->name)) {
        request->digests = recorded.digests;
        request->key = hash_slice(request->key, call_part_body(call, call_recorded_part(call)));
    }
    return true;
}

bool call_is_saved_whole(const Call *call, Arena *scratch) {
    const char *name = recorded_decode(call, scratch).values_file;
    return name != NULL && !saved_name_is_index(name);
}

static const DataType *type_of(const Attaching *attaching, size_t index) {
    const Buffer *buffer = &attaching->recipe->buffers[index];
    const GraphTensor *tensor = tensor_of_buffer(attaching->recipe, attaching->values, index);
    return tensor != NULL               ? tensor->shape.type
           : buffer->shape.type != NULL ? buffer->shape.type
                                        : buffer->fill.data;
}

// The size of a ragged tensor is not in the log, and a file has only the part of it that is used.
static bool fit_entry(const Attaching *attaching, Buffer *buffer, Slice bytes) {
    if (bytes.data == NULL || bytes.size == buffer->bytes) {
        return true;
    }
    if (buffer->shape.type != NULL || (buffer->size_exact && bytes.size > buffer->bytes)) {
        return FAIL(&attaching->request->error, "its %s has %s bytes, and the call's has %s",
                    buffer->name, figure_count(bytes.size).text, figure_count(buffer->bytes).text);
    }
    if (bytes.size > buffer->bytes) {
        buffer_make_room(buffer, bytes.size);
    }
    return true;
}

static bool has_memory(const Buffer *buffer) {
    return !buffer->is_null && buffer->bytes > 0;
}

// Lists are not among these inputs, because saved_index_replace_arrays has put them in the recipe.
static bool is_loaded(const Buffer *buffer) {
    return has_memory(buffer) && role_reads(buffer->role) && buffer->fill.kind != FILL_LIST;
}

static bool is_state(const Buffer *buffer) {
    return buffer->role == ROLE_STATE_IN || buffer->role == ROLE_STATE_UPDATE;
}

static bool read_buffer(const Attaching *attaching, size_t index) {
    const SavedRequest *request = attaching->request;
    Buffer *buffer = &attaching->recipe->buffers[index];
    SavedBuffer *saved = &attaching->saved->buffers[index];
    const char *name = buffer->name;
    if (is_loaded(buffer)) {
        saved->before = saved_file_entry(request->file, "before", name);
        attaching->saved->reads_state |= is_state(buffer);
    }
    if (has_memory(buffer) && (buffer->role == ROLE_OUTPUT || buffer->role == ROLE_UPDATE)) {
        const Digest *digest = digests_find(request->digests, name, DIGEST_AFTER);
        saved->after = saved_file_entry(request->file, "after", name);
        saved->has_nan_count = digest != NULL;
        saved->nan_count = digest != NULL ? digests_nans_written(request->digests, digest) : 0;
    }
    if (!fit_entry(attaching, buffer, saved->before) ||
        !fit_entry(attaching, buffer, saved->after)) {
        return false;
    }
    saved->layout = number_layout(&buffer->shape, type_of(attaching, index), buffer->bytes);
    saved->is_index = saved->layout.type == REF_INT32 || saved->layout.type == REF_INT64;
    return true;
}

// A softmax is meant to get -Inf, in a mask or as the logarithm of 0. A product makes NaN of it.
static bool may_hold_negative_infinity(const Attaching *attaching, size_t index) {
    const CallValues *values = attaching->values;
    const GraphTensor *tensor = tensor_of_buffer(attaching->recipe, values, index);
    if (values->attention == NULL) {
        return !attaching->recipe->buffers[index].is_factor;
    }
    static const AttentionTensor factors[] = {ATTENTION_Q, ATTENTION_K, ATTENTION_V, ATTENTION_O,
                                              ATTENTION_DO};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        if (tensor == attention_tensor(values->attention, values->graph, factors[i])) {
            return false;
        }
    }
    return true;
}

// Without a shape, the bytes between the elements are counted too, which a digest leaves out.
static void describe_bad_numbers(const Attaching *attaching, size_t index, Text *text) {
    const SavedBuffer *saved = &attaching->saved->buffers[index];
    const char *name = attaching->recipe->buffers[index].name;
    const Digest *digest = digests_find(attaching->request->digests, name, DIGEST_BEFORE);
    NumberCounts counts = count_numbers(&saved->layout, saved->before);
    uint64_t infinities = counts.positive_inf +
                          (may_hold_negative_infinity(attaching, index) ? 0 : counts.negative_inf);
    if (!saved->layout.is_shaped && digest != NULL) {
        counts.nan = digest->nans < counts.nan ? digest->nans : counts.nan;
        infinities = digest->infinities < infinities ? digest->infinities : infinities;
    }
    if (counts.nan + infinities > 0) {
        text_separate(text, " and ");
        text_printf(text, "%s already holds %s %s", name,
                    figure_count(counts.nan > 0 ? counts.nan : infinities).text,
                    counts.nan > 0 ? "NaN" : "Inf");
    }
}

static const char *keep_text(const Attaching *attaching, Text *text) {
    const char *kept = text->size > 0 ? arena_copy(attaching->arena, text_slice(text)) : NULL;
    text_free(text);
    return kept;
}

static void take_data(const Attaching *attaching) {
    const Recipe *recipe = attaching->recipe;
    SavedCall *saved = attaching->saved;
    for (size_t i = 0; i < saved->count; i++) {
        if (is_loaded(&recipe->buffers[i]) && saved->buffers[i].before.data == NULL &&
            !is_state(&recipe->buffers[i])) {
            saved->missing = arena_printf(attaching->arena, "%s lacks its input %s",
                                          saved->file->name, recipe->buffers[i].name);
            return;
        }
    }
    Text bad = {0};
    for (size_t i = 0; i < saved->count; i++) {
        if (layout_has_floats(&saved->buffers[i].layout) && !is_state(&recipe->buffers[i])) {
            describe_bad_numbers(attaching, i, &bad);
        }
    }
    saved->bad_number = keep_text(attaching, &bad);
    saved->has_data = true;
}

static void describe_use(const Attaching *attaching, Text *names) {
    SavedCall *saved = attaching->saved;
    for (size_t i = 0; i < saved->count && !saved->has_data; i++) {
        if (!saved->buffers[i].is_index) {
            saved->buffers[i].before = (Slice){0};
        } else if (saved->buffers[i].before.data != NULL) {
            text_separate(names, ", ");
            text_add(names, attaching->recipe->buffers[i].name);
        }
    }
    Text text = {0};
    if (saved->has_data) {
        text_printf(&text, "it gets the sender's inputs from %s", saved->file->name);
    } else if (names->size > 0) {
        text_printf(&text, "it gets the sender's %s", text_string(names));
    }
    saved->used = keep_text(attaching, &text);
}

static void list_file(SavedSource *source, SavedFileList *list, const SavedFile *file) {
    uint64_t key = hash_number((uintptr_t)list, (uintptr_t)file);
    if (map_get(&source->is_listed, key) == NULL) {
        map_put(&source->is_listed, key, source);
        VECTOR_PUSH(list, file);
    }
}

static bool read_file(const Attaching *attaching, Text *names) {
    Recipe *recipe = attaching->recipe;
    SavedRequest *request = attaching->request;
    SavedCall *saved = attaching->saved;
    if (recipe->function->reissue != REISSUE_GRAPH &&
        !saved_index_replace_arrays(recipe, saved->file, attaching->values->arguments,
                                    attaching->arena, names, &request->error)) {
        return false;
    }
    saved->count = recipe->buffer_count;
    saved->buffers = ARENA_NEW(attaching->arena, SavedBuffer, saved->count);
    for (size_t i = 0; i < saved->count; i++) {
        if (!read_buffer(attaching, i)) {
            return false;
        }
    }
    saved_index_check(recipe, saved, attaching->values, attaching->arena);
    if (!saved_name_is_index(request->name) && request->source->use == SAVED_USE_ALL) {
        take_data(attaching);
    }
    describe_use(attaching, names);
    list_file(request->source, &request->source->used, saved->file);
    if (saved->has_data) {
        list_file(request->source, &request->source->with_data, saved->file);
    }
    return true;
}

void recipe_add_saved_values(Recipe *recipe, const Computation *computation, SavedRequest *request,
                             Arena *arena) {
    SavedCall *saved = ARENA_NEW(arena, SavedCall, 1);
    saved->file = request->file;
    saved->wrote_nan = request->source->use == SAVED_USE_ALL &&
                       digests_non_finite(request->digests).nan_output != NULL;
    recipe->saved = saved;
    if (request->file == NULL) {
        saved->missing = saved_name_is_index(request->name)
                             ? "the file with its index data is not beside the log"
                             : arena_printf(arena, "%s is not beside the log", request->name);
        return;
    }
    Text names = {0};
    if (!read_file(&(Attaching){recipe, &computation->values, request, saved, arena}, &names)) {
        refuse(request, "are not those of the call that names the file");
    }
    text_free(&names);
}

void saved_source_free(SavedSource *source) {
    saved_files_free(&source->own);
    VECTOR_FREE(&source->used);
    VECTOR_FREE(&source->with_data);
    map_free(&source->is_listed);
}
