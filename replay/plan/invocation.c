#include "replay/plan/invocation.h"

#include <inttypes.h>

typedef struct {
    RecipeStore *store;
    Recipe *recipe;
    Error *error;
} Reader;

static bool read_invocation(Reader *reader, const ApiFunction *function, const Argument *fields,
                            Invocation *invocation);

static const Argument *find_field(const Argument *fields, const ApiArgument *argument) {
    if (argument->kind == ARGUMENT_CREATED || argument->kind == ARGUMENT_DESTROYED) {
        return argument_first(fields); // under any name, if it is logged at all
    }
    FOR_EACH_ARGUMENT (field, fields) {
        bool other_descriptor = argument->descriptor != NULL && field->form == FORM_BLOCK &&
                                !slice_is(field->type, argument->descriptor->type);
        if (slice_is_any(field->name, argument->name) && !other_descriptor) {
            return field;
        }
    }
    return NULL;
}

static bool setter_applies(const ApiSetter *setter, const Argument *block) {
    if (setter->depends_on == NULL) {
        return true;
    }
    const Argument *field = argument_child(block, setter->depends_on);
    return field != NULL && !(setter->has_default && field->form == FORM_INTEGER &&
                              field->integer == setter->default_value);
}

static bool read_descriptor(Reader *reader, const ApiArgument *argument, const Argument *block,
                            Value *value) {
    const ApiDescriptor *type = argument->descriptor;
    Descriptor *descriptor = ARENA_NEW(&reader->store->lasting, Descriptor, 1);
    descriptor->type = type;
    descriptor->name = arena_copy(&reader->store->lasting, api_argument_name(argument));
    value->descriptor = descriptor;
    if (block == NULL) {
        return true;
    }
    block =
        api_complete(type->complete, block, &reader->store->scratch, &reader->recipe->assumptions);
    int64_t marker = 1;
    if (type->set_marker != NULL &&
        argument_integer(argument_child(block, type->set_marker), &marker) && marker <= 0) {
        return true;
    }
    for (const ApiSetter *setter = type->setters;
         setter < type->setters + COUNT_OF(type->setters) && setter->function != NULL; setter++) {
        if (!setter_applies(setter, block)) {
            continue;
        }
        reader->recipe->setters_need_handle |= setter->needs_handle;
        reader->recipe->uses_random_states |= setter->has_random_states;
        if (!read_invocation(reader, api_function(slice_of(setter->function)), block,
                             &descriptor->setters[descriptor->setter_count++])) {
            return FAIL(reader->error, "in %s, %s", descriptor->name, reader->error->message);
        }
    }
    return true;
}

static bool fits_32_bits(int64_t value) {
    return value >= INT32_MIN && value <= UINT32_MAX;
}

static bool read_ints(Reader *reader, const Argument *field, Value *value) {
    Integers integers;
    if (!argument_integers(field, &integers)) {
        return false;
    }
    size_t room = integers.count > SHORTEST_ARRAY ? integers.count : SHORTEST_ARRAY;
    int32_t *ints = ARENA_NEW(&reader->store->lasting, int32_t, room);
    for (size_t i = 0; i < integers.count; i++) {
        if (!fits_32_bits(integers.items[i])) {
            return false;
        }
        ints[i] = (int32_t)integers.items[i];
    }
    value->ints = ints;
    value->integer = (int64_t)integers.count;
    return true;
}

static bool read_scalar(const Argument *field, Value *value) {
    int64_t type = 0;
    return api_constant(field->type, &type) && argument_real(field, &value->real) &&
           scalar_encode(api_data_type(type), value->real, &value->scalar);
}

static bool read_plain_value(Reader *reader, const ApiArgument *argument, const Argument *field,
                             Value *value) {
    uint64_t size = 0;
    switch (argument->kind) {
    case ARGUMENT_STREAM:
        value->index = field->address_index;
        return value->index != ADDRESS_NOT_LOGGED;
    case ARGUMENT_INT:
        if (!argument_integer(field, &value->integer)) {
            return false;
        }
        value->symbol = api_enumerator(
            argument->type != NULL ? slice_of(argument->type) : field->type, value->integer);
        return fits_32_bits(value->integer);
    case ARGUMENT_SIZE:
        if (!argument_unsigned(field, &size)) {
            return false;
        }
        value->integer = (int64_t)size;
        return true;
    case ARGUMENT_FLOAT:
    case ARGUMENT_DOUBLE:
        return argument_real(field, &value->real);
    case ARGUMENT_INTS:
        return value->is_null || read_ints(reader, field, value);
    case ARGUMENT_SCALAR:
        return value->is_null || read_scalar(field, value);
    default:
        return true;
    }
}

static bool read_value(Reader *reader, const ApiArgument *argument, const Argument *field,
                       Value *value) {
    *value = (Value){.is_null = argument_is_null(field), .index = NO_INDEX};
    bool is_block = field != NULL && field->form == FORM_BLOCK;
    Slice name = api_argument_name(argument);
    switch (argument->kind) {
    case ARGUMENT_HANDLE:
    case ARGUMENT_RESULT:
    case ARGUMENT_CREATED:
    case ARGUMENT_BUFFER:
    case ARGUMENT_NULL:
        return true;
    case ARGUMENT_BLANK:
    case ARGUMENT_DESTROYED:
        return value->is_null || read_descriptor(reader, argument, is_block ? field : NULL, value);
    case ARGUMENT_DESCRIPTOR:
    case ARGUMENT_DESCRIPTORS:
        if (value->is_null || is_block) {
            return value->is_null || read_descriptor(reader, argument, field, value);
        }
        break;
    default:
        if (field == NULL && argument->has_fallback) {
            Argument fallback = {FORM_INTEGER, name, .integer = argument->fallback};
            return read_plain_value(reader, argument, &fallback, value);
        }
        if (field != NULL && read_plain_value(reader, argument, field, value)) {
            return true;
        }
    }
    return FAIL(reader->error, "%.*s %s", SLICE_ARGS(name),
                field == NULL ? "is missing" : "cannot be read");
}

// cuDNN prints exactly as many items as it was told of, so fewer means damage.
static bool check_lengths(const Invocation *invocation, Error *error) {
    const ApiFunction *function = invocation->function;
    for (size_t i = 0; i < function->argument_count; i++) {
        const ApiArgument *array = &function->arguments[i];
        int counter =
            array->length != NULL ? api_argument_index(function, array->length) : NO_INDEX;
        if (counter == NO_INDEX || invocation->values[i].is_null ||
            array->kind == ARGUMENT_BUFFER) {
            continue;
        }
        int64_t wanted = invocation->values[counter].integer;
        if (array->kind == ARGUMENT_DESCRIPTORS) {
            invocation->values[i].integer = wanted > 0 ? wanted : 1;
            if (wanted > EDIT_LONGEST_ARRAY) {
                return FAIL(error, "%s is more than %d", array->length, EDIT_LONGEST_ARRAY);
            }
            continue;
        }
        int64_t logged = invocation->values[i].integer;
        // It refuses a rank above its limit before reading the array, and prints only that many.
        bool over_limit = wanted > logged && logged >= 8 && wanted <= SHORTEST_ARRAY;
        if (wanted != logged && wanted > 0 && !over_limit) {
            return FAIL(error, "%s is %" PRId64 " but %.*s has %" PRId64 " items", array->length,
                        wanted, SLICE_ARGS(api_argument_name(array)), logged);
        }
    }
    return true;
}

static bool read_invocation(Reader *reader, const ApiFunction *function, const Argument *fields,
                            Invocation *invocation) {
    invocation->function = function;
    invocation->values = ARENA_NEW(&reader->store->lasting, Value, function->argument_count);
    for (size_t i = 0; i < function->argument_count; i++) {
        const ApiArgument *argument = &function->arguments[i];
        if (!read_value(reader, argument, find_field(fields, argument), &invocation->values[i])) {
            return false;
        }
    }
    return check_lengths(invocation, reader->error);
}

bool invocation_read(RecipeStore *store, Recipe *recipe, const ApiFunction *function,
                     const Argument *fields, Invocation *invocation, Error *error) {
    Reader reader = {store, recipe, error};
    return read_invocation(&reader, function, fields, invocation);
}
