// One call of a log as lines of PyTorch, and what the writers of those lines share.
#pragma once

#include "replay/plan/recipe.h"
#include "replay/protocol/options.h"
#include "replay/pytorch/python.h"

// The imports, functions and backend flags that the lines rely on.
typedef enum {
    NEEDS_FUNCTIONAL = 1 << 0,
    NEEDS_SDPA_KERNEL = 1 << 1,
    NEEDS_SAVED = 1 << 2,
    NEEDS_COMPARE = 1 << 3,
    NEEDS_SEED = 1 << 4,

    NEEDS_HALF_NUMBERS = 1 << 5, // the four types in the order of torch_types
    NEEDS_BFLOAT16_NUMBERS = 1 << 6,
    NEEDS_FLOAT_NUMBERS = 1 << 7,
    NEEDS_DOUBLE_NUMBERS = 1 << 8,
    NEEDS_MIX = 1 << 9,
    NEEDS_SIGNED = 1 << 10,
    NEEDS_UNIFORM = 1 << 11,
    NEEDS_NORMAL = 1 << 12,

    NEEDS_TF32_FLAG = 1 << 13, // it multiplies floats
    NEEDS_TF32 = 1 << 14,
    NEEDS_NO_TF32 = 1 << 15,
    NEEDS_GRAPH_CONVOLUTION = 1 << 16,
    NEEDS_LEGACY_CONVOLUTION = 1 << 17,
    NEEDS_NONDETERMINISTIC = 1 << 18,
    NEEDS_FLAG_ARGUMENTS = 1 << 19, // FLAGS, for an operator that takes them as arguments
    NEEDS_GLOBAL_FLAGS = 1 << 20,   // for a convolution that reads torch.backends.cudnn
    NEEDS_LARGE_NUMBERS = 1 << 21,  // the default data has to be made in parts
} Need;

typedef struct {
    const char *lines;
    const char *refusal; // why there are no lines, or NULL
    unsigned needs;
    // Translations with the same key run the same forward call. One that also runs the backward
    // call stands for both.
    uint64_t key;
    bool is_backward;
} Translation;

typedef struct {
    const Computation *computation;
    const Recipe *recipe; // it has no buffers if the call only prepares an operation
    const uint64_t *addresses;
    size_t address_count;
    const ReplayOptions *options;
    Arena *arena;

    Translation result;
    Text lines;
    int depth;
    uint64_t misalignment; // a hash of which inputs start past a boundary
    bool guards_reference; // the comparison may run out of memory
    const struct SavedCall *loaded;
} Translator;

typedef struct {
    int id;
    const char *name;  // "half", which is also the method that converts to it
    double tolerance;  // for a result, relative to its largest element
    const char *masks; // the `keep` and `set` of its default data, for 32 bits at a time
} TorchType;

enum { TORCH_TYPES = 4 };
extern const TorchType torch_types[TORCH_TYPES];
// NULL unless it is one of the floating-point types that PyTorch passes to cuDNN.
const TorchType *torch_type(const DataType *type);

void translator_line(Translator *translator, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Records why PyTorch cannot make the call, unless a reason is there already. Returns false.
bool translator_refuse(Translator *translator, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

typedef struct {
    bool applies;
    const char *reason;
} Refusal;

// Refuses the call for the first of these reasons that applies. Returns true if none does.
bool translator_check(Translator *translator, const Refusal *refusals, size_t count);
// Refuses the call unless every alpha among its arguments is 1 and every beta is 0.
bool translator_check_factors(Translator *translator);

// Waits for cuDNN's kernels, and opens the block that computes the reference with `context`, or
// without a block if that is NULL. `bytes` is about as much memory as the reference needs.
void translator_begin_reference(Translator *translator, const char *context, double bytes);
void translator_end_reference(Translator *translator);
// After the last line.
void translator_finish(Translator *translator);
// Compares a result with the reference. `size` is an expression for the size of the terms that it
// sums, where those may be far larger than the result; or NULL.
void translator_compare(Translator *translator, const char *name, const char *result,
                        const char *expected, double tolerance, const char *size);
// For results that have no reference. `results` is a tuple or a list.
void translator_check_finite(Translator *translator, const char *results);

#define WITHOUT_CUDNN "torch.backends.cudnn.flags(enabled=False)"
