// The functions of cuDNN that are wrapped, and the arguments of a call to one.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    KIND_COMPUTE,
    KIND_SEARCH,
    KIND_SETUP,
    KIND_ASSEMBLY, // it works on a backend descriptor, which cudnnBackendFinalize prints whole
} FunctionKind;

typedef enum {
#define FUNCTION(name, kind, signature) FUNCTION_##name,
#include "record/library/functions.def"
#undef FUNCTION
    FUNCTION_COUNT
} FunctionIndex;

// A signature has a letter for each argument:
//   h  a handle                 s  a stream
//   i  an int or an enum        l  a 64-bit integer       t  a data type
//   f  a float                  d  a double
//   n  a number of dimensions   N  another count          I  as many ints as the count says
//   D  a descriptor             A  as many descriptors as the count says
//   W  a descriptor that the call fills in
//   C  where a new handle or descriptor goes              X  one that is destroyed
//   a  a pointer to a factor    v  a pointer to a value of the data type
//   p  a buffer                 o  a pointer to a result
//   u  something whose contents are not watched, so that the call never counts as a repeat
typedef struct {
    const char *name;
    FunctionKind kind;
    const char *signature;
} WrappedFunction;

extern const WrappedFunction wrapped_functions[FUNCTION_COUNT];
// Gives FUNCTION_COUNT for any other name.
FunctionIndex wrapped_function_find(const char *name);
// The number of its arguments that are not floating-point numbers.
size_t wrapped_function_word_count(FunctionIndex function);

// The calling conventions of x86-64 and AArch64 pass floating-point arguments apart from all
// others, and give each of the others a whole register or stack slot. So one type of call serves
// every function. A float keeps its bits in the low half of a double.
enum { FEW_WORDS = 12, MOST_WORDS = 36, MOST_REALS = 4 };
typedef struct {
    double reals[MOST_REALS];
    size_t count;
    uint64_t words[MOST_WORDS]; // those past the count mean nothing
} CallArguments;

static inline void *word_pointer(uint64_t word) {
    return (void *)word; // NOLINT(performance-no-int-to-ptr)
}

#define SIX_TYPES uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t
#define SIX_WORDS(at) w[at], w[at + 1], w[at + 2], w[at + 3], w[at + 4], w[at + 5]

int call_with_many_arguments(void *function, const CallArguments *arguments);

static inline int call_with_arguments(void *function, const CallArguments *arguments) {
    typedef int ShortFunction(double, double, double, double, SIX_TYPES, SIX_TYPES);
    const double *r = arguments->reals;
    const uint64_t *w = arguments->words;
    return arguments->count > FEW_WORDS
               ? call_with_many_arguments(function, arguments)
               : ((ShortFunction *)function)(r[0], r[1], r[2], r[3], SIX_WORDS(0), SIX_WORDS(6));
}
