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

// The calling conventions of x86-64 and AArch64 pass floating-point arguments apart from all
// others, and give each of the others a whole register or stack slot. So one type of call serves
// every function. A float keeps its bits in the low half of a double.
enum { MOST_WORDS = 36, MOST_REALS = 4 };
typedef struct {
    double reals[MOST_REALS];
    uint64_t words[MOST_WORDS];
} CallArguments;

static inline void *word_pointer(uint64_t word) {
    return (void *)word; // NOLINT(performance-no-int-to-ptr)
}

int call_with_arguments(void *function, const CallArguments *arguments);
