#include "record/library/variant_pack.h"

#include "base/map.h"

enum {
    UNIQUE_IDS = 1000,
    DATA_POINTERS = 1001,
    WORKSPACE = 1003,
    OVERRIDE_UNIQUE_IDS = 1010,
    OVERRIDE_SHAPES = 1011,
    OVERRIDE_STRIDES = 1012,
};
enum { TYPE_INT64 = 3, TYPE_VOID_PTR = 6, VARIANT_PACK_DESCRIPTOR = 16 };
enum { MOST_OVERRIDES = 1024, LARGEST_RANK = 32 };

static void set_words(Words *words, const uint64_t *items, size_t count) {
    words->count = 0;
    for (size_t i = 0; i < count; i++) {
        VECTOR_PUSH(words, items[i]);
    }
}

// cuDNN takes shapes as a pointer to a C++ vector of vectors of int64_t.
static bool set_shapes(Words *words, const void *items) {
    typedef struct {
        const uint64_t *begin, *end, *end_of_room;
    } Shape;
    const Shape *const *shapes = items;
    words->count = 0;
    if ((size_t)(shapes[1] - shapes[0]) > MOST_OVERRIDES) {
        return false;
    }
    for (const Shape *shape = shapes[0]; shape != shapes[1]; shape++) {
        size_t rank = (size_t)(shape->end - shape->begin);
        if (rank > LARGEST_RANK) {
            return false;
        }
        VECTOR_PUSH(words, rank);
        for (size_t i = 0; i < rank; i++) {
            VECTOR_PUSH(words, shape->begin[i]);
        }
    }
    return true;
}

void pack_set_attribute(PackContents *pack, const CallArguments *arguments) {
    int name = (int)arguments->words[1];
    const uint64_t *items = word_pointer(arguments->words[4]);
    size_t count = items != NULL && (int64_t)arguments->words[3] > 0 ? arguments->words[3] : 0;
    if (name == UNIQUE_IDS || name == DATA_POINTERS || name == OVERRIDE_UNIQUE_IDS) {
        set_words(name == UNIQUE_IDS      ? &pack->uids
                  : name == DATA_POINTERS ? &pack->pointers
                                          : &pack->override_uids,
                  items, count);
    } else if (name == WORKSPACE && count > 0) {
        pack->workspace = items[0];
    } else if ((name == OVERRIDE_SHAPES || name == OVERRIDE_STRIDES) && count == 1 &&
               (int)arguments->words[2] == TYPE_VOID_PTR) {
        pack->is_unknown |= !set_shapes(
            name == OVERRIDE_SHAPES ? &pack->override_dims : &pack->override_strides, items);
    } else {
        pack->is_unknown = true;
    }
}

void pack_copy(PackContents *to, const PackContents *from) {
    *to = (PackContents){.workspace = from->workspace, .is_unknown = from->is_unknown};
    set_words(&to->uids, from->uids.items, from->uids.count);
    set_words(&to->pointers, from->pointers.items, from->pointers.count);
    set_words(&to->override_uids, from->override_uids.items, from->override_uids.count);
    set_words(&to->override_dims, from->override_dims.items, from->override_dims.count);
    set_words(&to->override_strides, from->override_strides.items, from->override_strides.count);
}

void pack_clear(PackContents *pack) {
    pack->uids.count = pack->pointers.count = 0;
    pack->override_uids.count = pack->override_dims.count = pack->override_strides.count = 0;
    pack->workspace = 0;
    pack->is_unknown = false;
}

void pack_free(PackContents *pack) {
    VECTOR_FREE(&pack->uids);
    VECTOR_FREE(&pack->pointers);
    VECTOR_FREE(&pack->override_uids);
    VECTOR_FREE(&pack->override_dims);
    VECTOR_FREE(&pack->override_strides);
}

static uint64_t hash_words(uint64_t seed, const Words *words) {
    return hash_slice(hash_number(seed, words->count),
                      (Slice){(const char *)words->items, words->count * sizeof(uint64_t)});
}

uint64_t pack_hash(uint64_t seed, const PackContents *pack, const ValueTensors *by_value) {
    seed = hash_words(hash_words(seed, &pack->uids), &pack->override_uids);
    seed = hash_words(hash_words(seed, &pack->override_dims), &pack->override_strides);
    for (size_t v = 0; v < by_value->count; v += 2) {
        for (size_t i = 0; i < pack->uids.count && i < pack->pointers.count; i++) {
            if (pack->uids.items[i] == by_value->items[v] && pack->pointers.items[i] != 0) {
                seed = hash_slice(
                    seed, (Slice){word_pointer(pack->pointers.items[i]), by_value->items[v + 1]});
            }
        }
    }
    return seed;
}

static uint64_t size_of_type(Slice name) {
    return slice_starts_with(name, "DOUBLE") || slice_starts_with(name, "INT64")    ? 8
           : slice_starts_with(name, "HALF") || slice_starts_with(name, "BFLOAT16") ? 2
           : slice_starts_with(name, "FLOAT") || slice_starts_with(name, "INT32") ||
                   slice_starts_with(name, "UINT32") || slice_starts_with(name, "FAST_FLOAT")
               ? 4
               : 1;
}

// What follows the last `label` in the text; empty if there is none.
static Slice after_last(Slice text, const char *label) {
    for (size_t at = text.size; at-- > 0;) {
        Slice rest = slice_skip(text, at);
        if (slice_take(&rest, label)) {
            return rest;
        }
    }
    return (Slice){0};
}

// In both forms a tensor's uid and type come before the flag.
static void learn_from(ValueTensors *by_value, Slice record, const char *flag,
                       const char *uid_label) {
    for (Slice before; slice_take_until(&record, flag, &before);) {
        Slice digits = after_last(before, uid_label);
        int64_t uid = 0;
        bool is_new = slice_take_signed(&digits, &uid);
        for (size_t i = 0; i < by_value->count; i += 2) {
            is_new &= by_value->items[i] != (uint64_t)uid;
        }
        if (is_new) {
            VECTOR_PUSH(by_value, (uint64_t)uid);
            VECTOR_PUSH(by_value, size_of_type(after_last(before, "CUDNN_DATA_")));
        }
    }
}

void value_tensors_learn(ValueTensors *by_value, Slice record) {
    learn_from(by_value, record, "isByVal: type=bool; val=true", " uid: type=int64_t; val=");
    learn_from(by_value, record, "\"isByValue\":true", "{\"name\":\"");
}

static bool format_shape(const Words *shapes, size_t index, Text *text) {
    size_t at = 0;
    for (; index > 0 && at < shapes->count; index--) {
        at += shapes->items[at] + 1;
    }
    for (size_t i = 1; at < shapes->count && i <= shapes->items[at]; i++) {
        text_printf(text, "%s%lld", i == 1 ? " " : ",", (long long)shapes->items[at + i]);
    }
    return at < shapes->count && shapes->items[at] > 0;
}

bool pack_format_override(const PackContents *pack, size_t index, Text *text) {
    if (index >= pack->override_uids.count || pack->is_unknown) {
        return false;
    }
    text_clear(text);
    text_printf(text, "%lld", (long long)pack->override_uids.items[index]);
    return format_shape(&pack->override_dims, index, text) &&
           format_shape(&pack->override_strides, index, text);
}

void pack_finalize_copy(const PackContents *pack, const Cudnn *cudnn) {
    void *copy = NULL;
    if (pack->uids.count == 0 || pack->uids.count != pack->pointers.count ||
        cudnn->create_descriptor(VARIANT_PACK_DESCRIPTOR, &copy) != 0) {
        return;
    }
    int64_t count = (int64_t)pack->uids.count;
    cudnn->set_attribute(copy, UNIQUE_IDS, TYPE_INT64, count, pack->uids.items);
    cudnn->set_attribute(copy, DATA_POINTERS, TYPE_VOID_PTR, count, pack->pointers.items);
    cudnn->set_attribute(copy, WORKSPACE, TYPE_VOID_PTR, 1, &pack->workspace);
    cudnn->finalize(copy);
    cudnn->destroy_descriptor(copy);
}
