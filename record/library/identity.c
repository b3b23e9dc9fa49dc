#include "record/library/identity.h"

#include "base/map.h"

enum { MOST_SETTERS = 12, MOST_LINKS = 2, MOST_DIMENSIONS = 8, VARIANT_PACK_DESCRIPTOR = 16 };

// A handle or a descriptor.
typedef struct {
    // A legacy descriptor is known by the last call of each of its setters, in their order. Any
    // other object is known by a serial number, which every change replaces.
    uint64_t state;
    size_t setter_count;
    // An RNN descriptor keeps a pointer to its dropout descriptor, which can change later.
    uint64_t links[MOST_LINKS];
    size_t element_size;
    void *stream;
    bool is_real_handle, is_finalized, is_pack;

    // When the memory is used again, all of the above is zeroed, and these are only emptied.
    struct {
        FunctionIndex function;
        uint64_t key;
    } setters[MOST_SETTERS];
    PackContents pack;
    ValueTensors by_value;
} Watched;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Map watched;
// Frameworks make and destroy descriptors for every call, so their memory is used again.
static VECTOR(Watched *) spare;
static uint64_t last_serial;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(take_lock, release_lock, release_lock);
}

static uint64_t new_state(void) {
    return hash_number(1, ++last_serial);
}

typedef struct {
    Identity *identity;
    uint64_t key, prior_state;
    size_t count, element_size;
    bool keeps_pointers; // a setter stores its pointers, and later calls log them
} Hashing;

static void add(Hashing *hashing, uint64_t number) {
    hashing->key = hash_number(hashing->key, number);
}

// Which buffers are null, and which have the same address, is part of the key.
static void add_address(Hashing *hashing, uint64_t address) {
    Identity *identity = hashing->identity;
    size_t index = 0;
    while (index < identity->address_count && identity->addresses[index] != address) {
        index++;
    }
    add(hashing, address == 0 ? 0 : index + 1);
    if (index == MOST_ADDRESSES) {
        identity->can_repeat = false;
    } else if (address != 0 && index == identity->address_count) {
        identity->addresses[identity->address_count++] = address;
    }
}

// A legacy call chooses its engine by the alignment of its buffers.
static void add_buffer(Hashing *hashing, uint64_t address) {
    enum { WIDEST_ALIGNMENT = 256 };
    add_address(hashing, address);
    add(hashing,
        hashing->keeps_pointers ? address : (uint64_t)__builtin_ctzll(address | WIDEST_ALIGNMENT));
}

static uint64_t state_of(Hashing *hashing, uint64_t descriptor) {
    const Watched *object = descriptor != 0 ? map_get(&watched, descriptor) : NULL;
    if (object == NULL) {
        hashing->identity->can_repeat &= descriptor == 0;
        return 0;
    }
    hashing->element_size =
        object->element_size > hashing->element_size ? object->element_size : hashing->element_size;
    uint64_t state = object->state;
    for (size_t i = 0; i < MOST_LINKS && object->links[i] != 0; i++) {
        const Watched *linked = map_get(&watched, object->links[i]);
        state = hash_number(state, linked != NULL ? linked->state : 0);
    }
    return state;
}

static void add_handle(Hashing *hashing, uint64_t handle) {
    const Watched *object = map_get(&watched, handle);
    add(hashing, object != NULL ? object->state : handle);
    add(hashing, object != NULL ? (uintptr_t)object->stream : 0);
    hashing->identity->has_stream = object != NULL && object->is_real_handle;
    hashing->identity->stream = object != NULL ? object->stream : NULL;
}

static size_t size_of_data_type(uint32_t type) {
    enum { FLOAT = 0, DOUBLE = 1, HALF = 2, BFLOAT16 = 9 };
    return type == DOUBLE ? 8 : type == FLOAT ? 4 : type == HALF || type == BFLOAT16 ? 2 : 1;
}

static void add_memory(Hashing *hashing, uint64_t address, size_t size) {
    add(hashing, address != 0);
    hashing->key =
        hash_slice(hashing->key, (Slice){word_pointer(address), address != 0 ? size : 0});
}

static void set_count(Hashing *hashing, int32_t count, int32_t most) {
    bool is_valid = count >= 0 && count <= most;
    hashing->identity->can_repeat &= is_valid;
    hashing->count = is_valid ? (size_t)count : 0;
    add(hashing, (uint32_t)count);
}

static void add_word(Hashing *hashing, char letter, uint64_t word) {
    switch (letter) {
    case 'h':
        add_handle(hashing, word);
        break;
    case 's':
        hashing->identity->has_stream = true;
        hashing->identity->stream = word_pointer(word);
        add(hashing, word);
        break;
    case 't':
        // Of an RNN's two types, the first is that of its data.
        hashing->element_size =
            hashing->element_size > 0 ? hashing->element_size : size_of_data_type((uint32_t)word);
        add(hashing, (uint32_t)word);
        break;
    case 'i':
        add(hashing, (uint32_t)word);
        break;
    case 'l':
        add(hashing, word);
        break;
    case 'n':
    case 'N':
        set_count(hashing, (int32_t)word, letter == 'n' ? MOST_DIMENSIONS : INT32_MAX);
        break;
    case 'I':
        add_memory(hashing, word, hashing->count * sizeof(int32_t));
        break;
    case 'v':
        add_memory(hashing, word, hashing->element_size);
        break;
    case 'D':
        add(hashing, state_of(hashing, word));
        break;
    case 'W':
        // Its earlier type must not count as the type of this call's data.
        hashing->prior_state = hash_number(
            hashing->prior_state, state_of(&(Hashing){.identity = hashing->identity}, word));
        break;
    case 'A':
        for (size_t i = 0; word != 0 && i < hashing->count; i++) {
            add(hashing, state_of(hashing, ((const uint64_t *)word_pointer(word))[i]));
        }
        break;
    case 'p':
        add_buffer(hashing, word);
        break;
    case 'u':
        hashing->identity->can_repeat = false;
        break;
    default:
        add(hashing, word != 0);
        break;
    }
}

static void add_legacy_arguments(Hashing *hashing, const char *signature,
                                 const CallArguments *arguments) {
    const double *real = arguments->reals;
    const uint64_t *word = arguments->words;
    uint64_t factors[MOST_WORDS];
    size_t factor_count = 0;
    for (const char *letter = signature; *letter != '\0'; letter++) {
        if (*letter == 'f' || *letter == 'd') {
            hashing->key =
                hash_slice(hashing->key, (Slice){(const char *)real++, *letter == 'f' ? 4 : 8});
        } else if (*letter == 'a') {
            factors[factor_count++] = *word++;
        } else {
            add_word(hashing, *letter, *word++);
        }
    }
    // Factors are doubles beside tensors of doubles, and else floats.
    for (size_t i = 0; i < factor_count; i++) {
        add_memory(hashing, factors[i], hashing->element_size == 8 && factors[i] % 8 == 0 ? 8 : 4);
    }
}

static void add_execution(Hashing *hashing, FunctionIndex function, const uint64_t *words) {
    Identity *identity = hashing->identity;
    const Watched *plan = map_get(&watched, words[1]);
    const Watched *holder = map_get(&watched, words[2]);
    const PackContents *pack = holder != NULL && holder->is_pack ? &holder->pack : NULL;
    add_handle(hashing, words[0]);
    identity->has_whole_plan = plan != NULL && plan->is_finalized;
    identity->can_repeat = function == FUNCTION_cudnnBackendExecute && identity->has_whole_plan &&
                           pack != NULL && holder->is_finalized && !pack->is_unknown;
    if (pack == NULL) {
        return;
    }
    for (size_t i = 0; i < pack->pointers.count; i++) {
        add_address(hashing, pack->pointers.items[i]);
    }
    add_address(hashing, pack->workspace);
    if (plan != NULL && identity->can_repeat) {
        hashing->key = pack_hash(hash_number(hashing->key, plan->state), pack, &plan->by_value);
    }
}

static void forget(uint64_t address) {
    Watched *object = map_remove(&watched, address);
    if (object != NULL) {
        VECTOR_PUSH(&spare, object);
    }
}

void identity_of_call(FunctionIndex function, const CallArguments *arguments, Identity *identity) {
    const WrappedFunction *row = &wrapped_functions[function];
    identity->address_count = 0;
    identity->has_stream = identity->is_of_pack = identity->has_whole_plan = false;
    identity->can_repeat = (row->kind == KIND_COMPUTE || row->kind == KIND_SETUP) &&
                           function != FUNCTION_cudnnCreate && function != FUNCTION_cudnnDestroy;
    // No descriptor decides what these do, so they need no lock.
    if (row->signature[0] == 'C' || (row->kind == KIND_ASSEMBLY && row->signature[0] != 'X')) {
        identity->key = identity->setting_key = hash_number(function, arguments->words[0] != 0);
        return;
    }
    Hashing hashing = {identity, .key = function};
    take_lock();
    if (function_executes_plan(function)) {
        add_execution(&hashing, function, arguments->words);
    } else if (function == FUNCTION_cudnnBackendFinalize) {
        const Watched *object = map_get(&watched, arguments->words[0]);
        identity->is_of_pack = object != NULL && object->is_pack;
        identity->can_repeat = false;
    } else if (row->kind != KIND_ASSEMBLY) {
        hashing.keeps_pointers = function == FUNCTION_cudnnSetDropoutDescriptor ||
                                 function == FUNCTION_cudnnRestoreDropoutDescriptor;
        add_legacy_arguments(&hashing, row->signature, arguments);
    }
    // Once it is destroyed, another thread can get its address for a new object.
    if (row->signature[0] == 'X') {
        forget(arguments->words[0]);
    }
    release_lock();
    identity->setting_key = hashing.key;
    identity->key = hash_number(hashing.key, hashing.prior_state);
}

static Watched *watch(uint64_t address, uint64_t state) {
    forget(address);
    Watched *object =
        spare.count > 0 ? spare.items[--spare.count] : memory_zeroed(1, sizeof *object);
    memset(object, 0, offsetof(Watched, setters));
    pack_clear(&object->pack);
    object->by_value.count = 0;
    object->state = state;
    map_put(&watched, address, object);
    return object;
}

static void note_creation(FunctionIndex function, const CallArguments *arguments) {
    bool is_backend = function == FUNCTION_cudnnBackendCreateDescriptor;
    const uint64_t *made = word_pointer(arguments->words[is_backend]);
    Watched *object =
        watch(*made, is_backend || function == FUNCTION_cudnnCreate ? new_state() : function + 1);
    object->is_real_handle = function == FUNCTION_cudnnCreate;
    object->is_pack = is_backend && (int)arguments->words[0] == VARIANT_PACK_DESCRIPTOR;
}

static void note_setter(Watched *object, FunctionIndex function, uint64_t key) {
    size_t kept = 0;
    for (size_t i = 0; i < object->setter_count; i++) {
        object->setters[kept] = object->setters[i];
        kept += object->setters[i].function != function;
    }
    if (kept == MOST_SETTERS) {
        key = new_state();
        kept--;
    }
    object->setters[kept].function = function;
    object->setters[kept].key = key;
    object->setter_count = kept + 1;
    object->state = 0;
    for (size_t i = 0; i < object->setter_count; i++) {
        object->state = hash_number(object->state, object->setters[i].key);
    }
}

// A setter that failed may have changed a part of its descriptor.
static void note_filled_in(FunctionIndex function, bool is_setter, const CallArguments *arguments,
                           const Identity *identity, int status) {
    const char *signature = wrapped_functions[function].signature;
    Watched *target = NULL;
    size_t links = 0;
    bool has_type = false;
    const uint64_t *word = arguments->words;
    for (const char *letter = signature; *letter != '\0'; letter++) {
        if (*letter == 'W' && (target = map_get(&watched, *word)) != NULL) {
            note_setter(target, function,
                        status == 0 && identity->can_repeat
                            ? hash_number(identity->setting_key, (uint64_t)(letter - signature))
                            : new_state());
        } else if (*letter == 'D' && is_setter && target != NULL && links < MOST_LINKS) {
            target->links[links++] = *word;
        } else if (*letter == 't' && target != NULL && !has_type) {
            target->element_size = size_of_data_type((uint32_t)*word);
            has_type = true;
        }
        word += *letter != 'f' && *letter != 'd';
    }
}

static void note_backend_change(FunctionIndex function, const CallArguments *arguments,
                                int status) {
    Watched *object = map_get(&watched, arguments->words[0]);
    if (object == NULL) {
        return;
    }
    object->state = new_state();
    if (function != FUNCTION_cudnnBackendSetAttribute) {
        object->is_finalized = function == FUNCTION_cudnnBackendFinalize && status == 0;
        object->by_value.count = 0;
    } else if (object->is_pack && status == 0) {
        pack_set_attribute(&object->pack, arguments);
    } else if (object->is_pack) {
        object->pack.is_unknown = true;
    }
}

Effect function_effect(FunctionIndex function) {
    const WrappedFunction *row = &wrapped_functions[function];
    if (function == FUNCTION_cudnnBackendSetAttribute ||
        function == FUNCTION_cudnnBackendFinalize || function == FUNCTION_cudnnBackendInitialize) {
        return EFFECT_CHANGES_BACKEND;
    }
    if (row->kind != KIND_COMPUTE && strchr(row->signature, 'W') != NULL) {
        return strstr(row->name, "Set") != NULL ? EFFECT_SETS : EFFECT_FILLS_IN;
    }
    return function == FUNCTION_cudnnSetStream   ? EFFECT_SETS_STREAM
           : strchr(row->signature, 'C') != NULL ? EFFECT_CREATES
                                                 : EFFECT_NONE;
}

void identity_note_effect(FunctionIndex function, Effect effect, const CallArguments *arguments,
                          const Identity *identity, int status) {
    if (effect == EFFECT_NONE) {
        return;
    }
    take_lock();
    if (effect == EFFECT_CREATES && status == 0) {
        note_creation(function, arguments);
    } else if (effect == EFFECT_SETS_STREAM && status == 0) {
        Watched *handle = map_get(&watched, arguments->words[0]);
        handle = handle != NULL ? handle : watch(arguments->words[0], new_state());
        handle->stream = word_pointer(arguments->words[1]);
    } else if (effect == EFFECT_CHANGES_BACKEND) {
        note_backend_change(function, arguments, status);
    } else if (effect == EFFECT_SETS || effect == EFFECT_FILLS_IN) {
        note_filled_in(function, effect == EFFECT_SETS, arguments, identity, status);
    }
    release_lock();
}

void identity_copy_pack(const CallArguments *arguments, PackContents *copy) {
    take_lock();
    const Watched *holder = map_get(&watched, arguments->words[2]);
    pack_copy(copy, holder != NULL ? &holder->pack : &(PackContents){0});
    release_lock();
}

void identity_learn_plan(const CallArguments *arguments, Slice record) {
    take_lock();
    Watched *plan = map_get(&watched, arguments->words[1]);
    if (plan != NULL) {
        value_tensors_learn(&plan->by_value, record);
    }
    release_lock();
}
