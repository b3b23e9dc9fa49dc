// The symbols that the library exports: cuDNN's functions, for a program that links to cuDNN, and
// dlsym, for a program that looks them up at run time.
#include "record/library/entry_points.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/memory.h"
#include "record/library/settings.h"
#include "record/library/symbols.h"

// A process can hold two versions of cuDNN, and dlsym gives an entry point of its own for each.
enum { LOOKUP_VARIANTS = 2, LINKED = LOOKUP_VARIANTS };
enum { STATUS_NOT_INITIALIZED = 1 };

static const Target *_Atomic looked_up[LOOKUP_VARIANTS][FUNCTION_COUNT];

// These are the targets of the places that call a linked function. They are only ever added, so
// that they can be read without a lock.
typedef struct CallSite {
    const void *caller;
    Target target;
    const struct CallSite *next;
} CallSite;
static const CallSite *_Atomic call_sites[FUNCTION_COUNT];

_Atomic uint64_t entry_call_count;

// The function may be that of another preloaded library, which passes the call on to cuDNN.
static Target target_of(FunctionIndex function, void *real, const void *caller) {
    Target target = {function, real, NULL, wrapped_function_word_count(function),
                     function_effect(function)};
    if (real != NULL && settings_get()->folder != NULL && !address_is_in_cudnn(caller)) {
        target.cudnn = cudnn_of_function(real);
        void *any = target.cudnn == NULL ? symbol_of_any_cudnn("cudnnGetVersion") : NULL;
        target.cudnn = any != NULL ? cudnn_of_function(any) : target.cudnn;
    }
    return target;
}

// Gives NULL if no cuDNN has the function.
__attribute__((noinline)) static const Target *add_call_site(FunctionIndex function,
                                                             const void *caller) {
    int saved_errno = errno;
    // After a tail call, the return address may lie in a library that does not link to cuDNN.
    const char *name = wrapped_functions[function].name;
    void *real = symbol_for_caller(caller, name);
    real = real != NULL ? real : symbol_of_any_cudnn(name);
    CallSite *site = real != NULL ? memory_zeroed(1, sizeof *site) : NULL;
    if (site != NULL) {
        *site = (CallSite){caller, target_of(function, real, caller), call_sites[function]};
        while (!atomic_compare_exchange_weak(&call_sites[function], &site->next, site)) {
        }
    }
    errno = saved_errno;
    return site != NULL ? &site->target : NULL;
}

const Target *entry_target(FunctionIndex function, const void *caller) {
    for (const CallSite *site = call_sites[function]; site != NULL; site = site->next) {
        if (site->caller == caller) {
            return &site->target;
        }
    }
    return add_call_site(function, caller);
}

int entry_call(const Target *target, const CallArguments *arguments) {
    if (target == NULL) {
        return STATUS_NOT_INITIALIZED;
    }
    if (target->cudnn == NULL) {
        return call_with_arguments(target->real, arguments);
    }
    entry_call_count++;
    return intercept_call(target, arguments);
}

static int enter(FunctionIndex function, int variant, const void *caller, const double *reals,
                 va_list words) {
    const Target *target =
        variant == LINKED ? entry_target(function, caller) : looked_up[variant][function];
    CallArguments arguments;
    memcpy(arguments.reals, reals, sizeof arguments.reals);
    memset(arguments.words, 0, FEW_WORDS * sizeof(uint64_t));
    arguments.count = target != NULL ? target->word_count : 0;
    for (size_t i = 0; i < arguments.count; i++) {
        arguments.words[i] = va_arg(words, uint64_t);
    }
    return entry_call(target, &arguments);
}

// See CallArguments for why this can stand in for any function.
#define ENTRY_POINT(symbol, name, variant)                                                         \
    int symbol(double r0, double r1, double r2, double r3, ...) {                                  \
        va_list words;                                                                             \
        va_start(words, r3);                                                                       \
        int status = enter(FUNCTION_##name, variant, __builtin_return_address(0),                  \
                           (const double[]){r0, r1, r2, r3}, words);                               \
        va_end(words);                                                                             \
        return status;                                                                             \
    }

typedef int EntryPoint(double r0, double r1, double r2, double r3, ...);

// The symbols are weak, so that another file can give one a faster entry point.
#define FUNCTION(name, kind, signature)                                                            \
    EXPORTED __attribute__((weak)) EntryPoint name;                                                \
    ENTRY_POINT(name, name, LINKED)                                                                \
    static ENTRY_POINT(first_##name, name, 0) static ENTRY_POINT(second_##name, name, 1)
#include "record/library/functions.def"
#undef FUNCTION

static EntryPoint *const lookup_entry_points[FUNCTION_COUNT][LOOKUP_VARIANTS] = {
#define FUNCTION(name, kind, signature) {first_##name, second_##name},
#include "record/library/functions.def"
#undef FUNCTION
};

static void *entry_point_for(FunctionIndex function, Target target) {
    Target *kept = memory_zeroed(1, sizeof *kept);
    *kept = target;
    for (int variant = 0; variant < LOOKUP_VARIANTS && target.cudnn != NULL; variant++) {
        const Target *present = NULL;
        if (atomic_compare_exchange_strong(&looked_up[variant][function], &present, kept)) {
            return (void *)lookup_entry_points[function][variant];
        }
        if (present->real == target.real) {
            free(kept);
            return (void *)lookup_entry_points[function][variant];
        }
    }
    free(kept);
    return target.real;
}

// In the global scope the lookup finds this library's own function, whether there is a cuDNN or
// not.
__attribute__((noinline)) static void *look_up_wrapped(void *handle, FunctionIndex function,
                                                       const void *caller) {
    const char *name = wrapped_functions[function].name;
    void *real = real_dlsym()(handle, name);
    if (real != NULL && address_is_ours(real)) {
        real = symbol_for_caller(caller, name);
        if (real == NULL) {
            return real_dlsym()(RTLD_NEXT, name);
        }
    }
    return real != NULL ? entry_point_for(function, target_of(function, real, caller)) : NULL;
}

// The real dlsym goes by its caller's address, so it has to be reached by a tail call. A
// sanitizer's start-up calls this before strncmp works.
EXPORTED void *dlsym(void *restrict handle, const char *restrict name) {
    if (handle != RTLD_NEXT && name[0] == 'c' && name[1] == 'u' && name[2] == 'd' &&
        name[3] == 'n') {
        FunctionIndex function = wrapped_function_find(name);
        if (function != FUNCTION_COUNT) {
            return look_up_wrapped(handle, function, __builtin_return_address(0));
        }
    }
    return real_dlsym()(handle, name);
}
