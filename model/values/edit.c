#include "model/values/edit.h"

// Any address serves for a buffer that is not null and was not logged.
enum { UNLOGGED_ADDRESS = 0x1000 };

void assumptions_add(Assumptions *assumptions, const char *assumption) {
    for (size_t i = 0; i < assumptions->count; i++) {
        if (strcmp(assumptions->items[i], assumption) == 0) {
            return;
        }
    }
    VECTOR_PUSH(assumptions, assumption);
}

static Argument *prepend(const Edit *edit, Slice name, Argument argument) {
    Argument *added = ARENA_NEW(edit->arena, Argument, 1);
    *added = argument;
    added->name = name;
    added->next = edit->block->first;
    edit->block->first = added;
    return added;
}

static Argument of_form(ArgumentForm form, const char *type) {
    return (Argument){form, .type = slice_of(type), .address_index = ADDRESS_NOT_LOGGED};
}

Edit edit_begin(Arena *arena, Assumptions *assumptions, const Argument *block) {
    Edit edit = {arena, assumptions, ARENA_NEW(arena, Argument, 1)};
    *edit.block = block != NULL ? *block : of_form(FORM_BLOCK, "");
    return edit;
}

Edit edit_add_block(const Edit *edit, const char *name, const char *type) {
    return (Edit){edit->arena, edit->assumptions,
                  prepend(edit, slice_of(name), of_form(FORM_BLOCK, type))};
}

Edit edit_within(const Edit *edit, const char *name) {
    const Argument *block = edit_get(edit, name);
    return (Edit){
        edit->arena, edit->assumptions,
        prepend(edit, slice_of(name), block != NULL ? *block : of_form(FORM_UNREADABLE, ""))};
}

void edit_add_shape(const Edit *edit, const char *name, int64_t type, Integers dims) {
    Edit shape = edit_add_block(edit, name, "cudnnTensorDescriptor_t");
    edit_set_integer(&shape, "dataType", type);
    edit_set_integer(&shape, "nbDims", (int64_t)dims.count);
    edit_set_integers(&shape, "dimA", dims);
    Tensor packed;
    if (tensor_of_descriptor(shape.block, edit->arena, &packed)) {
        edit_set_integers(&shape, "strideA", packed.strides);
    }
}

const Argument *edit_get(const Edit *edit, const char *path) {
    return argument_at(edit->block, path);
}

Integers edit_integers(const Edit *edit, const char *path) {
    return integers_at(edit->block, path);
}

int64_t edit_integer(const Edit *edit, const char *path, int64_t otherwise) {
    return integer_at(edit->block, path, otherwise);
}

void edit_set_integer(const Edit *edit, const char *name, int64_t value) {
    Argument *added = prepend(edit, slice_of(name), of_form(FORM_INTEGER, "int"));
    added->integer = value;
    added->real = (double)value;
    added->is_number = true;
}

void edit_set_enum(const Edit *edit, const char *name, const char *type, int64_t value) {
    const char *symbol = api_enumerator(slice_of(type), value);
    Argument *added = prepend(edit, slice_of(name), of_form(FORM_INTEGER, type));
    added->integer = value;
    added->symbol = slice_of(symbol != NULL ? symbol : "UNKNOWN");
}

void edit_set_scalar(const Edit *edit, const char *name, int64_t data_type, double value) {
    const char *type = api_enumerator(slice_of("cudnnDataType_t"), data_type);
    Argument *added = prepend(edit, slice_of(name), of_form(FORM_REAL, type != NULL ? type : ""));
    added->real = value;
    added->is_number = true;
}

void edit_set_integers(const Edit *edit, const char *name, Integers values) {
    prepend(edit, slice_of(name), of_form(FORM_INTEGERS, "int"))->integers =
        integers_copy(values, edit->arena);
}

void edit_set_repeated(const Edit *edit, const char *name, int64_t count, int64_t value) {
    if (count < 0 || count > EDIT_LONGEST_ARRAY) {
        edit_set_unreadable(edit, name);
        return;
    }
    int64_t *items = ARENA_NEW(edit->arena, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        items[i] = value;
    }
    prepend(edit, slice_of(name), of_form(FORM_INTEGERS, "int"))->integers =
        (Integers){items, (size_t)count};
}

void edit_set_unreadable(const Edit *edit, const char *name) {
    prepend(edit, slice_of(name), of_form(FORM_UNREADABLE, ""));
}

static Argument pointer_to(uint64_t address, int address_index) {
    return (Argument){FORM_POINTER, .type = slice_of("dev"), .is_null = address == 0,
                      .address = address, .address_index = address_index};
}

void edit_set_pointer(const Edit *edit, const char *name, uint64_t address, int address_index) {
    prepend(edit, slice_of(name), pointer_to(address, address_index));
}

static void set_each(const Edit *edit, const char *names, Argument value) {
    Slice cursor = slice_of(names);
    Slice name;
    while (slice_take_piece(&cursor, ' ', &name)) {
        prepend(edit, name, value);
    }
}

void edit_set_null(const Edit *edit, const char *names) {
    Argument null = of_form(FORM_NULL, "void*");
    null.is_null = true;
    set_each(edit, names, null);
}

void edit_set_new_buffer(const Edit *edit, const char *names) {
    set_each(edit, names, pointer_to(UNLOGGED_ADDRESS, ADDRESS_NOT_LOGGED));
}

void edit_adopt(const Edit *edit, const char *name, const Argument *source) {
    if (source != NULL) {
        prepend(edit, slice_of(name), *source);
    }
}

void edit_rename(const Edit *edit, const char *pairs) {
    Argument before = *edit->block;
    Slice cursor = slice_of(pairs);
    Slice pair;
    while (slice_take_piece(&cursor, ' ', &pair)) {
        Slice name = {0};
        slice_take_piece(&pair, '=', &name);
        const Argument *source = argument_child(&before, arena_copy(edit->arena, pair));
        if (source != NULL) {
            prepend(edit, name, *source);
        }
    }
}

void edit_assume(const Edit *edit, const char *assumption) {
    if (edit->assumptions != NULL) {
        assumptions_add(edit->assumptions, assumption);
    }
}

void edit_finish_in_order(const Edit *edit) {
    const Argument *rest = edit->block->first;
    edit->block->first = NULL;
    for (; rest != NULL; rest = rest->next) {
        prepend(edit, rest->name, *rest);
    }
}
