#include "replay/plan/edit.h"

#include <inttypes.h>

static Field *prepend(const Edit *edit, Slice name, Field field) {
    Field *added = ARENA_NEW(&edit->store->scratch, Field, 1);
    *added = field;
    added->name = name;
    added->next = edit->block->first;
    edit->block->first = added;
    return added;
}

Edit edit_begin(RecipeStore *store, Recipe *recipe, const Field *block) {
    Edit edit = {store, recipe, ARENA_NEW(&store->scratch, Field, 1)};
    if (block != NULL) {
        *edit.block = *block;
    }
    return edit;
}

Edit edit_add_block(const Edit *edit, const char *name, const char *type) {
    Field block = {FIELD_BLOCK, .type = slice_of(type)};
    return (Edit){edit->store, edit->recipe, prepend(edit, slice_of(name), block)};
}

const Field *edit_get(const Edit *edit, const char *names) {
    return field_at(edit->block, names);
}

Integers edit_integers(const Edit *edit, const char *names) {
    Integers integers;
    return field_integers(edit_get(edit, names), &edit->store->scratch, &integers) ? integers
                                                                                   : (Integers){0};
}

Edit edit_within(const Edit *edit, const char *name) {
    const Field *block = edit_get(edit, name);
    return (Edit){
        edit->store, edit->recipe,
        prepend(edit, slice_of(name), block != NULL ? *block : (Field){FIELD_TEXT, .value = {0}})};
}

void edit_add_shape(const Edit *edit, const char *name, int64_t type, Integers dims) {
    Edit shape = edit_add_block(edit, name, "cudnnTensorDescriptor_t");
    edit_set_integer(&shape, "dataType", type);
    edit_set_integer(&shape, "nbDims", (int64_t)dims.count);
    edit_set_integers(&shape, "dimA", dims);
    Tensor packed;
    if (tensor_read(shape.block, &edit->store->scratch, &packed)) {
        edit_set_integers(&shape, "strideA", packed.strides);
    }
}

int64_t edit_integer(const Edit *edit, const char *names, int64_t otherwise) {
    int64_t value = 0;
    return field_integer(edit_get(edit, names), &value) ? value : otherwise;
}

void edit_set(const Edit *edit, const char *name, const char *type, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    Slice value = slice_of(arena_copy(&edit->store->scratch, text_slice(&text)));
    prepend(edit, slice_of(name), (Field){FIELD_VALUE, .type = slice_of(type), .value = value});
    text_free(&text);
}

void edit_set_integer(const Edit *edit, const char *name, int64_t value) {
    edit_set(edit, name, "int", "%" PRId64, value);
}

void edit_set_integers(const Edit *edit, const char *name, Integers values) {
    Text text = {0};
    integers_format(&text, values, ",");
    edit_set(edit, name, "int", "[%s]", text_string(&text));
    text_free(&text);
}

void edit_set_repeated(const Edit *edit, const char *name, int64_t count, int64_t value) {
    if (count < 0 || count > EDIT_LONGEST_ARRAY) {
        edit_set(edit, name, "int", "too many");
        return;
    }
    int64_t *items = ARENA_NEW(&edit->store->scratch, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        items[i] = value;
    }
    edit_set_integers(edit, name, (Integers){items, (size_t)count});
}

void edit_set_null(const Edit *edit, const char *name) {
    edit_set(edit, name, "void*", "NULL_PTR");
}

void edit_set_new_buffer(const Edit *edit, const char *name) {
    // Not null, and not among the logged addresses.
    prepend(edit, slice_of(name),
            (Field){FIELD_ADDRESS, .type = slice_of("dev"), .value = slice_of("0x1000")});
}

static void set_each(const Edit *edit, const char *names, void (*set)(const Edit *, const char *)) {
    Slice cursor = slice_of(names);
    Slice name;
    while (slice_take_piece(&cursor, ' ', &name)) {
        set(edit, arena_copy(&edit->store->scratch, name));
    }
}

void edit_set_nulls(const Edit *edit, const char *names) {
    set_each(edit, names, edit_set_null);
}

void edit_set_new_buffers(const Edit *edit, const char *names) {
    set_each(edit, names, edit_set_new_buffer);
}

void edit_adopt(const Edit *edit, const char *name, const Field *source) {
    if (source != NULL) {
        prepend(edit, slice_of(name), *source);
    }
}

void edit_rename(const Edit *edit, const char *pairs) {
    Field before = *edit->block;
    Slice cursor = slice_of(pairs);
    Slice pair;
    while (slice_take_piece(&cursor, ' ', &pair)) {
        Slice name = {0};
        slice_take_piece(&pair, '=', &name);
        const Field *source = field_child(&before, arena_copy(&edit->store->scratch, pair));
        if (source != NULL) {
            prepend(edit, name, *source);
        }
    }
}

void edit_assume(const Edit *edit, const char *assumption) {
    if (edit->recipe != NULL) {
        recipe_assume(edit->store, edit->recipe, assumption);
    }
}
