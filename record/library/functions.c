#include "record/library/functions.h"

#include <stdlib.h>
#include <string.h>

const WrappedFunction wrapped_functions[FUNCTION_COUNT] = {
#define FUNCTION(name, kind, signature) {#name, KIND_##kind, signature},
#include "record/library/functions.def"
#undef FUNCTION
};

static int compare_name(const void *name, const void *function) {
    return strcmp(name, ((const WrappedFunction *)function)->name);
}

FunctionIndex wrapped_function_find(const char *name) {
    const WrappedFunction *found =
        bsearch(name, wrapped_functions, FUNCTION_COUNT, sizeof *found, compare_name);
    return found != NULL ? (FunctionIndex)(found - wrapped_functions) : FUNCTION_COUNT;
}

size_t wrapped_function_word_count(FunctionIndex function) {
    size_t count = 0;
    for (const char *letter = wrapped_functions[function].signature; *letter != '\0'; letter++) {
        count += *letter != 'f' && *letter != 'd';
    }
    return count;
}

int call_with_many_arguments(void *function, const CallArguments *arguments) {
    typedef int AnyFunction(double, double, double, double, SIX_TYPES, SIX_TYPES, SIX_TYPES,
                            SIX_TYPES, SIX_TYPES, SIX_TYPES);
    const double *r = arguments->reals;
    const uint64_t *w = arguments->words;
    return ((AnyFunction *)function)(r[0], r[1], r[2], r[3], SIX_WORDS(0), SIX_WORDS(6),
                                     SIX_WORDS(12), SIX_WORDS(18), SIX_WORDS(24), SIX_WORDS(30));
}
