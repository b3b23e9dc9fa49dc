#include "replay/cudnn/invoke.h"

#include <ffi.h>

// Room for the largest result: a ranking of all algorithms.
enum { RESULT_BYTES = 1024 };

typedef union {
    int32_t integer;
    uint64_t size;
    float single;
    double real;
    const void *pointer;
} Slot;

struct Prepared {
    Library *library;
    const Invocation *invocation;
    AnyFunction function;
    ffi_cif signature;
    ffi_type *types[API_MOST_ARGUMENTS];
    // Each argument's descriptor or result memory.
    void *owned[API_MOST_ARGUMENTS];
    void **repeated[API_MOST_ARGUMENTS]; // for arrays of one descriptor
    bool is_setter;
    // Descriptors inside descriptors, which have to live as long as the outer ones.
    VECTOR(Prepared *) setters;
};

static ffi_type *type_of(ArgumentKind kind) {
    switch (kind) {
    case ARGUMENT_INT:
        return &ffi_type_sint32;
    case ARGUMENT_SIZE:
        return &ffi_type_uint64;
    case ARGUMENT_FLOAT:
        return &ffi_type_float;
    case ARGUMENT_DOUBLE:
        return &ffi_type_double;
    default:
        return &ffi_type_pointer;
    }
}

static AnyFunction require(Library *library, const char *name, Attempt *attempt) {
    AnyFunction function = library_function(library, name);
    if (function == NULL) {
        attempt_end(attempt, ATTEMPT_NOT_MADE, "this cuDNN has no %s", name);
    }
    return function;
}

static void destroy_descriptor(Library *library, const ApiDescriptor *type, void *descriptor) {
    if (descriptor != NULL) {
        ((int (*)(void *))library_function(library, type->destroy))(descriptor);
    }
}

static Prepared *prepare(Library *library, const Invocation *invocation, const Bindings *bindings,
                         bool is_setter, Attempt *attempt);
static int call(Prepared *prepared, const Bindings *bindings, void *target);

static bool build_descriptor(Prepared *owner, const Descriptor *descriptor, const char *name,
                             const Bindings *bindings, void **built, Attempt *attempt) {
    Library *library = owner->library;
    AnyFunction create = require(library, descriptor->type->create, attempt);
    if (create == NULL || !library_check(library, ((int (*)(void **))create)(built),
                                         descriptor->type->create, name, attempt)) {
        return false;
    }
    for (size_t i = 0; i < descriptor->setter_count; i++) {
        const Invocation *invocation = &descriptor->setters[i];
        Prepared *setter = prepare(library, invocation, bindings, true, attempt);
        if (setter == NULL) {
            return false;
        }
        VECTOR_PUSH(&owner->setters, setter);
        if (!library_check(library, call(setter, bindings, *built), invocation->function->name,
                           name, attempt)) {
            return false;
        }
    }
    return true;
}

static Prepared *prepare(Library *library, const Invocation *invocation, const Bindings *bindings,
                         bool is_setter, Attempt *attempt) {
    const ApiFunction *row = invocation->function;
    AnyFunction function = require(library, row->name, attempt);
    if (function == NULL) {
        return NULL;
    }
    Prepared *prepared = memory_zeroed(1, sizeof *prepared);
    *prepared = (Prepared){library, invocation, .function = function, .is_setter = is_setter};
    for (size_t i = 0; i < row->argument_count; i++) {
        const ApiArgument *argument = &row->arguments[i];
        const Descriptor *descriptor = invocation->values[i].descriptor;
        prepared->types[i] = type_of(argument->kind);
        if (argument->kind == ARGUMENT_RESULT) {
            prepared->owned[i] = memory_zeroed(1, RESULT_BYTES);
        } else if (descriptor != NULL && !(is_setter && api_setter_target(row) == i) &&
                   !build_descriptor(prepared, descriptor, descriptor->name, bindings,
                                     &prepared->owned[i], attempt)) {
            prepared_free(prepared);
            return NULL;
        }
        if (argument->kind == ARGUMENT_DESCRIPTORS && descriptor != NULL) {
            size_t count = (size_t)invocation->values[i].integer;
            prepared->repeated[i] = memory_resize(NULL, count, sizeof(void *));
            for (size_t step = 0; step < count; step++) {
                prepared->repeated[i][step] = prepared->owned[i];
            }
        }
    }
    ffi_prep_cif(&prepared->signature, FFI_DEFAULT_ABI, (unsigned)row->argument_count,
                 &ffi_type_sint32, prepared->types);
    return prepared;
}

Prepared *prepared_new(Library *library, const Invocation *invocation, const Bindings *bindings,
                       Attempt *attempt) {
    return prepare(library, invocation, bindings, false, attempt);
}

static uint64_t size_of(const Prepared *prepared, size_t index, const Bindings *bindings) {
    const Value *value = &prepared->invocation->values[index];
    const Recipe *recipe = bindings->recipe;
    bool is_own_call = recipe != NULL && prepared->invocation == &recipe->call;
    for (size_t i = 0; is_own_call && i < recipe->buffer_count; i++) {
        if (recipe->buffers[i].size_argument == (int)index) {
            return bindings->sizes[i];
        }
    }
    bool sizes_states =
        prepared->is_setter && invocation_sizes_random_states(prepared->invocation, index);
    return sizes_states ? bindings->random_state_bytes : (uint64_t)value->integer;
}

static Slot slot_of(Prepared *prepared, size_t index, const Bindings *bindings) {
    const Value *value = &prepared->invocation->values[index];
    switch (prepared->invocation->function->arguments[index].kind) {
    case ARGUMENT_HANDLE:
        return (Slot){.pointer = prepared->is_setter ? bindings->setter_handle : bindings->handle};
    case ARGUMENT_STREAM:
        return (Slot){.pointer = bindings->stream};
    case ARGUMENT_INT:
        return (Slot){.integer = (int32_t)value->integer};
    case ARGUMENT_SIZE:
        return (Slot){.size = size_of(prepared, index, bindings)};
    case ARGUMENT_FLOAT:
        return (Slot){.single = (float)value->real};
    case ARGUMENT_DOUBLE:
        return (Slot){.real = value->real};
    case ARGUMENT_INTS:
        return (Slot){.pointer = value->ints};
    case ARGUMENT_SCALAR:
        return (Slot){.pointer = value->is_null ? NULL : &value->scalar};
    case ARGUMENT_CREATED:
        return (Slot){.pointer = value->is_null ? NULL : &prepared->owned[index]};
    case ARGUMENT_BUFFER:
        if (value->index != NO_INDEX) {
            return (Slot){.pointer = bindings->pointers[value->index]};
        }
        // The only buffer inside a descriptor is that of dropout's generators.
        return (Slot){.pointer = value->is_null ? NULL : bindings->random_states};
    case ARGUMENT_DESCRIPTORS:
        return (Slot){.pointer = prepared->repeated[index]};
    case ARGUMENT_NULL:
    case ARGUMENT_DESCRIPTOR:
    case ARGUMENT_BLANK:
    case ARGUMENT_DESTROYED:
    case ARGUMENT_RESULT:
        break;
    }
    return (Slot){.pointer = value->is_null ? NULL : prepared->owned[index]};
}

static int call(Prepared *prepared, const Bindings *bindings, void *target) {
    const ApiFunction *row = prepared->invocation->function;
    Slot slots[API_MOST_ARGUMENTS];
    void *arguments[API_MOST_ARGUMENTS];
    for (size_t i = 0; i < row->argument_count; i++) {
        bool fills_target = target != NULL && api_setter_target(row) == i;
        slots[i] = fills_target ? (Slot){.pointer = target} : slot_of(prepared, i, bindings);
        arguments[i] = &slots[i];
        if (row->arguments[i].kind == ARGUMENT_DESTROYED) {
            prepared->owned[i] = NULL;
        }
    }
    ffi_arg status = 0;
    ffi_call(&prepared->signature, prepared->function, &status, arguments);
    return (int)status;
}

int prepared_call(Prepared *prepared, const Bindings *bindings) {
    return call(prepared, bindings, NULL);
}

uint64_t prepared_result(const Prepared *prepared, int argument) {
    return *(const size_t *)prepared->owned[argument];
}

void prepared_free(Prepared *prepared) {
    if (prepared == NULL) {
        return;
    }
    const ApiFunction *row = prepared->invocation->function;
    for (size_t i = 0; i < row->argument_count; i++) {
        if (row->arguments[i].descriptor != NULL) {
            destroy_descriptor(prepared->library, row->arguments[i].descriptor, prepared->owned[i]);
        } else {
            free(prepared->owned[i]);
        }
        free(prepared->repeated[i]);
    }
    for (size_t i = 0; i < prepared->setters.count; i++) {
        prepared_free(prepared->setters.items[i]);
    }
    VECTOR_FREE(&prepared->setters);
    free(prepared);
}
