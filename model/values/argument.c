#include "model/values/argument.h"

#include <inttypes.h>

#include "base/text.h"

static ArgumentForm decode_value(const Field *field, Argument *argument, Arena *arena) {
    uint64_t large = 0;
    if (argument->is_null) {
        return FORM_NULL;
    }
    if (field_integers(field, arena, &argument->integers)) {
        return FORM_INTEGERS;
    }
    argument->integers = (Integers){0};
    argument->is_number = field_real(field, &argument->real);
    if (field_integer(field, &argument->integer)) {
        return FORM_INTEGER;
    }
    if (field_unsigned(field, &large)) {
        argument->integer = (int64_t)large;
        return FORM_UNSIGNED;
    }
    return argument->is_number ? FORM_REAL : FORM_TEXT;
}

static Argument *decode(const Field *field, const Field *except, const AddressList *addresses,
                        Arena *arena) {
    Argument *argument = ARENA_NEW(arena, Argument, 1);
    *argument = (Argument){FORM_UNREADABLE,
                           field->name,
                           field->type,
                           field_symbol(field),
                           .is_null = field_is_null(field),
                           .address_index = ADDRESS_NOT_LOGGED};
    if (field->kind == FIELD_BLOCK) {
        argument->form = FORM_BLOCK;
    } else if (field->kind == FIELD_VALUE) {
        argument->form = decode_value(field, argument, arena);
    } else if (field_pointer(field, &argument->address)) {
        argument->form = field->kind == FIELD_STREAM ? FORM_STREAM : FORM_POINTER;
        argument->address_index = addresses_index_of(addresses, field->value.data);
    }
    const Argument **link = &argument->first;
    FOR_EACH_FIELD (child, field) {
        if (child != except) {
            Argument *decoded = decode(child, NULL, addresses, arena);
            *link = decoded;
            link = &decoded->next;
        }
    }
    return argument;
}

const Argument *argument_decode(const Field *field, const Field *except,
                                const AddressList *addresses, Arena *arena) {
    return decode(field, except, addresses, arena);
}

static void add_logged_value(Text *text, const Argument *argument) {
    switch (argument->form) {
    case FORM_NULL:
        text_add(text, "NULL_PTR");
        break;
    case FORM_INTEGER:
        if (argument->is_number) {
            text_printf(text, "%" PRId64, argument->integer);
        } else {
            text_printf(text, "%.*s (%" PRId64 ")", SLICE_ARGS(argument->symbol),
                        argument->integer);
        }
        break;
    case FORM_REAL:
        text_printf(text, "%f", argument->real);
        break;
    case FORM_INTEGERS:
        text_add(text, "[");
        for (size_t i = 0; i < argument->integers.count; i++) {
            text_printf(text, "%s%" PRId64, i > 0 ? "," : "", argument->integers.items[i]);
        }
        text_add(text, "]");
        break;
    case FORM_POINTER:
    case FORM_STREAM:
        text_printf(text, "0x%" PRIx64, argument->address);
        break;
    default:
        text_append(text, argument->symbol);
    }
}

static Field *as_field(const Argument *argument, Arena *arena) {
    static const FieldKind kinds[] = {
        [FORM_BLOCK] = FIELD_BLOCK,     [FORM_NULL] = FIELD_VALUE,    [FORM_INTEGER] = FIELD_VALUE,
        [FORM_UNSIGNED] = FIELD_VALUE,  [FORM_REAL] = FIELD_VALUE,    [FORM_INTEGERS] = FIELD_VALUE,
        [FORM_POINTER] = FIELD_ADDRESS, [FORM_STREAM] = FIELD_STREAM, [FORM_TEXT] = FIELD_VALUE,
        [FORM_UNREADABLE] = FIELD_TEXT};
    Text value = {0};
    add_logged_value(&value, argument);
    Field *field = ARENA_NEW(arena, Field, 1);
    *field = (Field){kinds[argument->form], argument->name, argument->type,
                     .value = slice_of(arena_copy(arena, text_slice(&value)))};
    text_free(&value);
    const Field **link = &field->first;
    FOR_EACH_ARGUMENT (child, argument) {
        Field *written = as_field(child, arena);
        *link = written;
        link = &written->next;
    }
    return field;
}

const Field *argument_as_field(const Argument *argument, Arena *arena) {
    return as_field(argument, arena);
}

Argument *argument_copy(const Argument *argument, Arena *arena) {
    Argument *copy = ARENA_NEW(arena, Argument, 1);
    *copy = *argument;
    copy->next = NULL;
    const Argument **link = &copy->first;
    FOR_EACH_ARGUMENT (child, argument) {
        Argument *copied = argument_copy(child, arena);
        *link = copied;
        link = &copied->next;
    }
    return copy;
}

const Argument *argument_child(const Argument *parent, const char *names) {
    FOR_EACH_ARGUMENT (child, parent) {
        if (slice_is_any(child->name, names) || (names[0] == '\0' && child->name.size == 0)) {
            return child;
        }
    }
    return NULL;
}

const Argument *argument_at(const Argument *parent, const char *path) {
    Slice rest = slice_of(path);
    Slice name;
    while (slice_take_until(&rest, ".", &name)) {
        const Argument *block = argument_first(parent);
        while (block != NULL && !slice_same(block->name, name)) {
            block = block->next;
        }
        parent = block;
    }
    return argument_child(parent, rest.data);
}

bool argument_integer(const Argument *argument, int64_t *value) {
    if (argument == NULL || argument->form != FORM_INTEGER) {
        return false;
    }
    *value = argument->integer;
    return true;
}

bool argument_unsigned(const Argument *argument, uint64_t *value) {
    if (argument == NULL || !(argument->form == FORM_UNSIGNED ||
                              (argument->form == FORM_INTEGER && argument->integer >= 0))) {
        return false;
    }
    *value = (uint64_t)argument->integer;
    return true;
}

bool argument_real(const Argument *argument, double *value) {
    if (argument == NULL || !argument->is_number) {
        return false;
    }
    *value = argument->real;
    return true;
}

bool argument_integers(const Argument *argument, Integers *integers) {
    if (argument == NULL || argument->form != FORM_INTEGERS) {
        return false;
    }
    *integers = argument->integers;
    return true;
}

int64_t integer_at(const Argument *parent, const char *path, int64_t otherwise) {
    argument_integer(argument_at(parent, path), &otherwise);
    return otherwise;
}

double real_at(const Argument *parent, const char *path, double otherwise) {
    argument_real(argument_at(parent, path), &otherwise);
    return otherwise;
}

Integers integers_at(const Argument *parent, const char *path) {
    Integers integers = {0};
    argument_integers(argument_at(parent, path), &integers);
    return integers;
}
