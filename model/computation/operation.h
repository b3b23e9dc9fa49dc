// What a computing call computes (its problem) and how (its choice), whichever API asked for it.
#pragma once

#include "model/graph/graph.h"

typedef struct {
    const char *name;
    Tensor shape;
} Operand;

typedef struct {
    const char *kind;
    Operand *operands;
    size_t operand_count;
    const char *parameters; // "pad 1x1, stride 2x2"; defaults are left out
    bool computes_in_half;
    uint64_t key; // equal for equal problems
} Problem;

typedef struct {
    const char *algorithm; // of a legacy call, as logged; or NULL
    const char *math_type; // likewise
    bool has_workspace, has_engine;
    uint64_t workspace;
    int64_t engine;
    const char *knobs; // "TILE_SIZE=2 STAGES=3", without those left at -1
    TensorCores tensor_cores;
    bool nondeterministic; // it is known to be
    uint64_t key;
} Choice;

typedef struct {
    Problem problem;
    Choice choice;
} Operation;

static inline bool operation_is_other_try(const Operation *one, const Operation *other) {
    return one->problem.key == other->problem.key && one->choice.key != other->choice.key;
}

// Of a legacy algorithm, which may be NULL.
bool algorithm_uses_atomics(const char *algorithm);

// Describes a call for which call_computes holds. The result lives in `arena`.
Operation operation_describe(const Call *call, Arena *arena);

// That of the first operand whose layout can be told, or NULL.
const char *problem_layout(const Problem *problem);
void problem_format(Text *text, const Problem *problem);
void choice_format(Text *text, const Choice *choice, bool with_knobs);
// One line: "convolution_forward, half, NCHW, x 2x16x8x8, w ...; engine 47, Tensor Cores".
void operation_format(Text *text, const Operation *operation, bool with_knobs);

// A catalog keeps this many operations, in this many bytes. This one stands for all further ones.
enum { MOST_OPERATIONS = 20000, MOST_OPERATION_BYTES = 16 * 1024 * 1024 };
extern const Operation further_operations;

// Remembers descriptions, so that a repeated call is not parsed again. Zeroed, it is empty.
typedef struct {
    Arena lasting, scratch;
    Map by_text, by_meaning;
    // Of the latest call, which several readers ask about in turn.
    uint64_t identity, hash;
    AddressList addresses;
    const Operation *operation;
} OperationCatalog;

// The same pointer for all calls with one problem and choice, valid until the catalog is freed.
const Operation *catalog_operation(OperationCatalog *catalog, const Call *call);
// Frees what only speeds up further calls.
void catalog_shrink(OperationCatalog *catalog);
void catalog_free(OperationCatalog *catalog);
