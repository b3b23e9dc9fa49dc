#include "model/sources/frontend_lines.h"

enum { LONGEST_TENSOR_NAME = 1024 };

Integers integers_of_list(Slice text, size_t most, Arena *arena) {
    int64_t number = 0;
    size_t count = 0;
    text = slice_trim(text);
    for (Slice rest = text; count < most && slice_take_signed(&rest, &number); count++) {
        rest = slice_trim(slice_without_prefix(rest, ","));
    }
    int64_t *items = ARENA_NEW(arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        slice_take_signed(&text, &items[i]);
        text = slice_trim(slice_without_prefix(text, ","));
    }
    return (Integers){items, count};
}

// What follows the key in the line. Its data is NULL if the key is not there.
static Slice after(Creations *creations, Slice line, const char *key) {
    if (!slice_take_until(&line, key, &(Slice){0})) {
        return (Slice){0};
    }
    creations->hash = hash_slice(creations->hash, line);
    return line;
}

static bool number_after(Creations *creations, Slice line, const char *key, int64_t *number) {
    Slice rest = after(creations, line, key);
    return slice_take_signed(&rest, number);
}

// Older versions print the whole descriptor on one line.
static void read_descriptor(Creations *creations, Slice line) {
    Slice rest = after(creations, line, "Datatype: [\"");
    Slice name;
    int64_t number = 0;
    if (slice_take_until(&rest, "\"", &name)) {
        creations->type = api_data_type(frontend_constant("CUDNN_DATA_", name));
    }
    if (number_after(creations, line, "Id: ", &number)) {
        size_t at = creations->list.count;
        while (at > 0 && creations->list.items[at - 1].tensor.uid != number) {
            at--;
        }
        creations->current = at;
    }
    if (creations->current == 0) {
        return;
    }
    CreatedTensor *created = &creations->list.items[creations->current - 1];
    Tensor *shape = &created->tensor.shape;
    if ((rest = after(creations, line, "Dim [")).size > 0 && shape->dims.count == 0) {
        shape->type = creations->type;
        shape->dims = integers_of_list(rest, TENSOR_RANK_LIMIT, &creations->arena);
    }
    if ((rest = after(creations, line, "Str [")).size > 0 && shape->strides.count == 0) {
        shape->strides = integers_of_list(rest, TENSOR_RANK_LIMIT, &creations->arena);
    }
    if (number_after(creations, line, "isVirtual: ", &number)) {
        created->tensor.is_virtual = number != 0;
    }
    number_after(creations, line, "Alignment: ", &created->tensor.alignment);
    created->is_ragged |=
        number_after(creations, line, "raggedOffset: Enabled UID: ", &created->offsets_uid);
}

void creations_add_line(Creations *creations, Slice line) {
    Slice rest = after(creations, line, "Backend Tensor named '");
    Slice name;
    CreatedTensor created = {.tensor = GRAPH_TENSOR_DEFAULTS};
    if (rest.size == 0) {
        read_descriptor(creations, line);
    } else if (slice_take_until(&rest, "' with UID ", &name) &&
               slice_take_signed(&rest, &created.tensor.uid) &&
               slice_find(rest, "already") == NULL && creations->list.count < GRAPH_TENSOR_LIMIT &&
               name.size < LONGEST_TENSOR_NAME) {
        created.name = arena_copy(&creations->arena, name);
        VECTOR_PUSH(&creations->list, created);
    }
}

void creations_clear(Creations *creations) {
    creations->list.count = creations->current = creations->hash = 0;
    arena_reset(&creations->arena);
}

void creations_free(Creations *creations) {
    VECTOR_FREE(&creations->list);
    arena_free(&creations->arena);
}
