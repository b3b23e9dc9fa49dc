// How to reissue a call, as plain data. Calls that differ only in addresses share one recipe.
#pragma once

#include "model/computation/computation.h"
#include "replay/plan/values.h"

// cuDNN reads up to its largest rank from an array whatever the count says.
enum { SHORTEST_ARRAY = 16 };
enum { NO_INDEX = -1 };

typedef struct Descriptor Descriptor;

typedef struct {
    bool is_null; // for handles, pointers and descriptors
    int64_t integer;
    const char *symbol; // the name of an enum's value, or NULL
    double real;
    Scalar scalar;
    const int32_t *ints;
    const Descriptor *descriptor;
    int index; // of a buffer in the recipe, or of a stream among the call's addresses
} Value;

typedef struct {
    const ApiFunction *function; // NULL for none
    Value *values;               // one for each of its arguments
} Invocation;

// Whether an argument of a setter gives the size of dropout's generator states.
static inline bool invocation_sizes_random_states(const Invocation *setter, size_t index) {
    return index > 0 && setter->function->arguments[index - 1].kind == ARGUMENT_BUFFER &&
           !setter->values[index - 1].is_null;
}

struct Descriptor {
    const ApiDescriptor *type;
    const char *name; // of the argument
    Invocation setters[COUNT_OF(((ApiDescriptor *)0)->setters)];
    size_t setter_count;
};

typedef struct {
    const char *name;
    Role role;
    int address; // its index among the call's addresses
    uint64_t bytes;
    bool size_exact; // the log gives it; a graph's workspace has only an address
    bool is_null;
    bool optional;
    bool is_factor; // a convolution or a matmul multiplies its values
    Fill fill;
    Tensor shape; // without a type, unless the call uses exactly its elements
    // Where another library may need more: the argument that gives the size, and how to ask.
    int size_argument;
    int query_result;
    Invocation query;
} Buffer;

typedef struct {
    int id, type;
    int64_t count;
    // For CUDNN_TYPE_VOID_PTR, `data` has the 8-byte values that the pointers lead to.
    const void *data;       // for plain values
    const size_t *children; // for descriptors: indexes of earlier ones
} BackendAttribute;

typedef struct {
    int type;
    BackendAttribute *attributes;
    size_t attribute_count;
} BackendDescriptor;

// Graph API descriptors, in an order in which they can be finalized.
typedef struct {
    BackendDescriptor *descriptors;
    size_t count;
    size_t graph_index; // of the operation graph; engine and plan come after it
    int64_t engine;
    const char *engine_problem; // why the logged engine cannot be described, or NULL
    uint64_t key, graph_key;    // the second leaves the engine out
} BackendPlan;

// One entry of a variant pack: a device buffer, or a value on the host.
typedef struct {
    int64_t uid;
    int buffer;
    const Scalar *host_value;
    // The graph has the value, so only a cuDNN without constant tensors needs this entry.
    bool is_constant;
    const char *name; // of a value on the host, or NULL
} PackEntry;

typedef struct Recipe {
    size_t index; // among the plan's recipes
    const ApiFunction *function;
    const Operation *operation; // of a computing call
    const char *skip_reason;    // NULL if it can be reissued
    bool null_handle;
    bool setters_need_handle; // even if the call takes none
    bool uses_random_states;  // a dropout descriptor in it has generator states
    Buffer *buffers;
    size_t buffer_count;
    const struct Replacement *replacements; // its hard data; see replay/plan/recipe_data.h
    const struct SavedCall *saved; // the sender's values, or NULL; see replay/plan/saved_call.h
    Assumptions assumptions;

    double floating_operations; // of its convolutions and matmuls
    // See replay/actions/check_plan.h. It is NULL unless the store's `on_recipe` has set it.
    const struct CheckPlan *checks;
    const char *unsound_input; // why its results need not be numbers, or NULL

    Invocation call;
    // For a call that a message or the frontend's log describes: its workspace is as large as this
    // library asks, and without an algorithm `ranking` gives one.
    bool from_message;
    bool is_alternative; // the message is about this call or one of its two siblings
    Invocation ranking;

    BackendPlan backend;
    PackEntry *pack;
    size_t pack_count;
    const ShapeOverride *overrides; // that the variant pack makes
    size_t override_count;
    bool knows_workspace; // its buffer has the size that the recorded plan needed

    // The call that makes the state which this one reads, for when the log lacks it.
    const struct Recipe *forward;
    // What to call in a library that lacks the function, and what that changes.
    const struct Recipe *translation;
    const char *translation_note;

    Call logged; // kept only if the replay is to be verified
} Recipe;

bool recipe_takes_handle(const Recipe *recipe);
// 0 for a forward call, 1 for the backward call that follows it, and so on.
size_t recipe_stage(const Recipe *recipe);

// Adds to the recipe of a computing call, in the arena of the recipes.
typedef void RecipeHook(Recipe *recipe, const Computation *computation, Arena *arena);

// What the builders of recipes work with. The recipes last until recipe_store_free.
typedef struct {
    RecipeHook *on_recipe; // or NULL; it also gets forward calls and translations
    Arena lasting, scratch;
    VECTOR(Recipe *) all;
    const Call *last_graph; // the last Finalize of an operation graph on the call's thread, or NULL
    struct SavedRequest *saved; // for the call's saved values, or NULL
} RecipeStore;

Recipe *recipe_new(RecipeStore *store, const ApiFunction *function);
// Gives a finished recipe to the store's hook.
void recipe_announce(RecipeStore *store, Recipe *recipe, const Computation *computation);
void recipe_store_free(RecipeStore *store);

// Whether the buffer has a shape, and every byte of it belongs to exactly one element.
bool buffer_is_dense(const Buffer *buffer);
// Whether the buffer has a shape whose strides may leave gaps between its elements.
static inline bool buffer_has_gaps(const Buffer *buffer) {
    return buffer->shape.type != NULL && !buffer_is_dense(buffer);
}
// Sets the buffer's `is_null` and `address`. False if the argument is no pointer.
bool buffer_set_address(Buffer *buffer, const Argument *pointer);
