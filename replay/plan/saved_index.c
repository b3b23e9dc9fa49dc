#include "replay/plan/saved_index.h"

#include <math.h>

#include "model/api/missing_sequences.h"

typedef struct {
    int32_t *items;
    size_t count;
} List;

typedef struct {
    Recipe *recipe;
    SavedCall *saved;
    const CallValues *values;
    Arena *arena;
} Indexes;

// A host array or a device buffer of a legacy call. It is empty if the call has none of that name.
static List list_named(const Recipe *recipe, const char *name) {
    int argument = api_argument_index(recipe->function, name);
    const Value *value = argument != NO_INDEX ? &recipe->call.values[argument] : NULL;
    if (value == NULL || recipe->function->arguments[argument].kind != ARGUMENT_BUFFER) {
        return value != NULL && value->ints != NULL
                   ? (List){(int32_t *)value->ints, (size_t)value->integer}
                   : (List){0};
    }
    const Buffer *buffer = &recipe->buffers[value->index];
    return buffer->fill.kind == FILL_LIST && !buffer->is_null
               ? (List){(int32_t *)buffer->fill.list, buffer->bytes / sizeof(int32_t)}
               : (List){0};
}

static void set_host_array(Invocation *invocation, const char *name, const int32_t *items) {
    int argument =
        invocation->function != NULL ? api_argument_index(invocation->function, name) : NO_INDEX;
    if (argument != NO_INDEX && invocation->values[argument].ints != NULL) {
        invocation->values[argument].ints = items;
    }
}

// The number of labels that cuDNN reads.
static size_t labels_needed(const Recipe *recipe) {
    List lengths = list_named(recipe, "labelLengths");
    size_t total = 0;
    for (size_t i = 0; i < lengths.count; i++) {
        total += lengths.items[i] > 0 ? (size_t)lengths.items[i] : 0;
    }
    return total;
}

// A host array keeps its length, since cuDNN reads as many items as the other arguments say.
static bool replace_host_array(Recipe *recipe, const char *name, Slice bytes,
                               const Argument *logged, Error *error) {
    List list = list_named(recipe, name);
    size_t size = list.count * sizeof *list.items;
    bool is_logged = argument_integers(argument_child(logged, name), &(Integers){0});
    if ((is_logged || strcmp(name, "labels") == 0) && bytes.size != size) {
        return FAIL(error, "its %s has %s bytes, and the call's has %s", name,
                    figure_count(bytes.size).text, figure_count(size).text);
    }
    if (is_logged && memcmp(list.items, bytes.data, size) != 0) {
        return FAIL(error, "its %s are not those in the log", name);
    }
    memcpy(list.items, bytes.data, bytes.size < size ? bytes.size : size);
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        set_host_array(&recipe->buffers[i].query, name, list.items);
    }
    return true;
}

// Only the number of labels is not in the log.
static bool replace_device_list(Buffer *buffer, Slice bytes, Arena *arena, Error *error) {
    if (bytes.size % sizeof(int32_t) != 0 ||
        (bytes.size != buffer->bytes && strcmp(buffer->name, "labels") != 0)) {
        return FAIL(error, "its %s has %s bytes, and the call's has %s", buffer->name,
                    figure_count(bytes.size).text, figure_count(buffer->bytes).text);
    }
    buffer->bytes = bytes.size;
    buffer->fill.list = memcpy(arena_alloc(arena, bytes.size, 1), bytes.data, bytes.size);
    return true;
}

// Saved lengths may ask for more labels than there are. The rest are made up, as valid ones.
static bool pad_device_labels(Recipe *recipe, Arena *arena) {
    List labels = list_named(recipe, "labels");
    size_t needed = labels_needed(recipe);
    if (labels.items == NULL || needed <= labels.count || needed > EDIT_LONGEST_ARRAY) {
        return false;
    }
    int32_t *items = ARENA_NEW(arena, int32_t, needed);
    for (size_t i = 0; i < needed; i++) {
        items[i] = i < labels.count ? labels.items[i] : 1;
    }
    Buffer *buffer =
        &recipe->buffers[recipe->call.values[api_argument_index(recipe->function, "labels")].index];
    buffer->fill.list = items;
    buffer->bytes = needed * sizeof *items;
    return true;
}

static void drop_assumptions_about_arrays(Assumptions *assumptions) {
    size_t kept = 0;
    for (size_t i = 0; i < assumptions->count; i++) {
        assumptions->items[kept] = assumptions->items[i];
        kept += !assumption_is_about_arrays(assumptions->items[i]);
    }
    assumptions->count = kept;
}

bool saved_index_replace_arrays(Recipe *recipe, const SavedFile *file, const Argument *logged,
                                Arena *arena, Text *used, Error *error) {
    bool is_complete = true;
    for (size_t i = 0; i < recipe->function->argument_count; i++) {
        const ApiArgument *argument = &recipe->function->arguments[i];
        const char *name = arena_copy(arena, api_argument_name(argument));
        if (list_named(recipe, name).items == NULL) {
            continue;
        }
        Slice bytes = saved_file_entry(file, "before", name);
        if (bytes.data == NULL) {
            is_complete &= !slice_is_any(slice_of(name), "labels|loWinIdx|hiWinIdx") &&
                           (argument->kind != ARGUMENT_BUFFER ||
                            !slice_is_any(slice_of(name), "labelLengths|inputLengths"));
            continue;
        }
        if (argument->kind == ARGUMENT_BUFFER
                ? !replace_device_list(&recipe->buffers[recipe->call.values[i].index], bytes, arena,
                                       error)
                : !replace_host_array(recipe, name, bytes, logged, error)) {
            return false;
        }
        text_separate(used, ", ");
        text_add(used, name);
    }
    if (used->size > 0 && !pad_device_labels(recipe, arena) && is_complete) {
        drop_assumptions_about_arrays(&recipe->assumptions);
    }
    return true;
}

static void check_range(const Indexes *indexes, const char *name, int64_t position, double number,
                        double least, double most) {
    if (indexes->saved->bad_index == NULL && (number < least || number > most)) {
        const char *range = isinf(most)
                                ? arena_printf(indexes->arena, "at least %.0f", least)
                                : arena_printf(indexes->arena, "from %.0f to %.0f", least, most);
        indexes->saved->bad_index =
            arena_printf(indexes->arena, "item %lld of %s is %.0f, and has to be %s",
                         (long long)position, name, number, range);
    }
}

static void check_list(const Indexes *indexes, const char *name, size_t count, int64_t most) {
    List list = list_named(indexes->recipe, name);
    for (size_t i = 0; i < list.count && i < count; i++) {
        check_range(indexes, name, (int64_t)i, list.items[i], 0, (double)most);
    }
}

static void check_legacy_call(const Indexes *indexes) {
    const Argument *logged = indexes->values->arguments;
    Integers probabilities = integers_at(logged, "probsDesc.dimA");
    if (probabilities.count == 3) {
        check_list(indexes, "inputLengths", SIZE_MAX, probabilities.items[0]);
        check_list(indexes, "labelLengths", SIZE_MAX,
                   integer_at(logged, "maxLabelLength", EDIT_LONGEST_ARRAY));
        check_list(indexes, "labels", labels_needed(indexes->recipe),
                   probabilities.items[2] > 0 ? probabilities.items[2] - 1 : 0);
        return;
    }
    // Any other list is the device's copy of the lengths in a descriptor.
    const ApiFunction *function = indexes->recipe->function;
    for (size_t i = 0; i < function->argument_count; i++) {
        const ApiArgument *argument = &function->arguments[i];
        Integers lengths = argument->kind == ARGUMENT_BUFFER ? integers_at(logged, argument->extent)
                                                             : (Integers){0};
        int64_t longest = 0;
        for (size_t k = 0; k < lengths.count; k++) {
            longest = lengths.items[k] > longest ? lengths.items[k] : longest;
        }
        check_list(indexes, arena_copy(indexes->arena, api_argument_name(argument)), lengths.count,
                   longest);
    }
}

const GraphTensor *tensor_of_buffer(const Recipe *recipe, const CallValues *values, size_t buffer) {
    for (size_t i = 0; i < recipe->pack_count; i++) {
        if (recipe->pack[i].buffer == (int)buffer) {
            return graph_tensor(values->graph, recipe->pack[i].uid);
        }
    }
    return NULL;
}

// The buffer of a tensor that has saved integers, or NO_INDEX.
static int saved_buffer_of(const Indexes *indexes, const GraphTensor *tensor) {
    for (size_t i = 0; tensor != NULL && i < indexes->recipe->pack_count; i++) {
        const PackEntry *entry = &indexes->recipe->pack[i];
        if (entry->uid == tensor->uid && entry->buffer != NO_INDEX &&
            indexes->saved->buffers[entry->buffer].before.data != NULL &&
            indexes->saved->buffers[entry->buffer].is_index) {
            return entry->buffer;
        }
    }
    return NO_INDEX;
}

// A length may not exceed the full one that the planner made up. Offsets have no known limit.
static void check_tensor(const Indexes *indexes, const GraphTensor *tensor, bool holds_offsets) {
    int index = saved_buffer_of(indexes, tensor);
    if (index == NO_INDEX) {
        return;
    }
    const Buffer *buffer = &indexes->recipe->buffers[index];
    const SavedBuffer *saved = &indexes->saved->buffers[index];
    bool has_limit = !holds_offsets && buffer->fill.kind == FILL_RAMP && buffer->fill.step == 0;
    for (NumberCursor at = {0}; layout_next(&saved->layout, saved->before.size, &at);) {
        check_range(indexes, buffer->name, at.position,
                    layout_number(&saved->layout, saved->before.data, &at), 0,
                    has_limit ? (double)buffer->fill.first : INFINITY);
    }
}

// The pages past the end of a sequence are never read, and programs leave anything there.
static void check_page_table(const Indexes *indexes, AttentionTensor table, AttentionTensor pages) {
    const Attention *attention = indexes->values->attention;
    const Graph *graph = indexes->values->graph;
    const GraphTensor *container = attention_tensor(attention, graph, pages);
    int index = saved_buffer_of(indexes, attention_tensor(attention, graph, table));
    int lengths_index =
        saved_buffer_of(indexes, attention_tensor(attention, graph, ATTENTION_KV_LENGTHS));
    if (index == NO_INDEX || lengths_index == NO_INDEX || container == NULL ||
        container->shape.dims.count != 4 || !indexes->saved->buffers[index].layout.is_shaped) {
        return;
    }
    const SavedBuffer *saved = &indexes->saved->buffers[index];
    const SavedBuffer *lengths = &indexes->saved->buffers[lengths_index];
    const int64_t *dims = container->shape.dims.items;
    // K may be given transposed, and the head size is known.
    double page_size =
        (double)(table == ATTENTION_K_PAGE_TABLE && dims[3] != attention->settings.head_size
                     ? dims[3]
                     : dims[2]);
    NumberCursor sequence = {0};
    for (NumberCursor at = {0}; layout_next(&saved->layout, saved->before.size, &at);) {
        if (at.index[0] >= sequence.count &&
            !layout_next(&lengths->layout, lengths->before.size, &sequence)) {
            return;
        }
        if ((double)at.index[2] * page_size <
            layout_number(&lengths->layout, lengths->before.data, &sequence)) {
            check_range(indexes, indexes->recipe->buffers[index].name, at.position,
                        layout_number(&saved->layout, saved->before.data, &at), 0,
                        (double)dims[0] - 1);
        }
    }
}

// A pattern has numbers only for the size that it was made for.
void buffer_make_room(Buffer *buffer, uint64_t bytes) {
    buffer->bytes = bytes;
    if (buffer->fill.kind == FILL_PATTERN) {
        buffer->fill = fill_for(NULL, CONTENT_ANY);
    }
}

// A program may leave gaps between its sequences, and then needs more room than full ones do.
static void make_room(const Indexes *indexes, size_t index, const GraphTensor *tensor) {
    int offsets = saved_buffer_of(indexes, tensor->ragged_offsets);
    if (offsets == NO_INDEX) {
        return;
    }
    Buffer *buffer = &indexes->recipe->buffers[index];
    SavedCall *saved = indexes->saved;
    NumberCounts counts =
        count_numbers(&saved->buffers[offsets].layout, saved->buffers[offsets].before);
    double needed =
        ceil(counts.most * (double)tensor->ragged_multiplier * tensor->shape.type->bits / 8);
    if (needed > (double)buffer->bytes) {
        buffer_make_room(buffer, (uint64_t)fmin(needed, 0x1p60));
        saved->buffers[index].layout =
            number_layout(&buffer->shape, tensor->shape.type, buffer->bytes);
    }
}

static void check_nodes(const Indexes *indexes) {
    const Graph *graph = indexes->values->graph;
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        for (size_t i = 0; i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            bool holds_offsets = attribute->index.kind == INDEX_OFFSETS;
            // A window may be longer than the sequence.
            if (attribute->content == CONTENT_INDEX &&
                (holds_offsets || attribute->index.kind == INDEX_LENGTHS) &&
                attribute->id != API_ATTR_OPERATION_DIAGONAL_BAND_MASK_LEFT_BOUND_DESC) {
                check_tensor(indexes, graph_node_tensor(graph, node, attribute->id), holds_offsets);
            }
        }
    }
}

static void check_graph(const Indexes *indexes) {
    // With overridden shapes, the graph's sizes are no limits.
    if (!indexes->values->graph->override_shapes) {
        check_nodes(indexes);
    }
    if (!indexes->values->graph->override_shapes && indexes->values->attention != NULL) {
        check_page_table(indexes, ATTENTION_K_PAGE_TABLE, ATTENTION_K);
        check_page_table(indexes, ATTENTION_V_PAGE_TABLE, ATTENTION_V);
    }
    for (size_t i = 0; i < indexes->saved->count; i++) {
        const GraphTensor *tensor = tensor_of_buffer(indexes->recipe, indexes->values, i);
        if (tensor != NULL && !tensor->is_virtual && tensor->ragged_offsets != NULL) {
            check_tensor(indexes, tensor->ragged_offsets, true);
            make_room(indexes, i, tensor);
        }
    }
}

void saved_index_check(Recipe *recipe, SavedCall *saved, const CallValues *values, Arena *arena) {
    const Indexes indexes = {recipe, saved, values, arena};
    if (recipe->function->reissue == REISSUE_GRAPH) {
        check_graph(&indexes);
    } else {
        check_legacy_call(&indexes);
    }
    if (saved->bad_index != NULL) {
        recipe->unsound_input = "the sender's index data is out of range";
    }
}
