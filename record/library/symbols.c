#include "record/library/symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#ifdef __aarch64__
#define FIRST_DLSYM "GLIBC_2.17"
#else
#define FIRST_DLSYM "GLIBC_2.2.5"
#endif

SymbolLookup *real_dlsym(void) {
    static SymbolLookup *_Atomic found;
    if (found == NULL) {
        found = (SymbolLookup *)dlvsym(RTLD_NEXT, "dlsym", FIRST_DLSYM);
    }
    return found;
}

static const char *file_of(const void *address) {
    Dl_info info;
    return dladdr(address, &info) != 0 && info.dli_fname != NULL ? info.dli_fname : "";
}

static bool names_cudnn(const char *path) {
    const char *name = basename(path);
    return strncmp(name, "libcudnn", strlen("libcudnn")) == 0 && strstr(name, "frontend") == NULL;
}

bool address_is_in_cudnn(const void *address) {
    return names_cudnn(file_of(address));
}

bool address_is_ours(const void *address) {
    return file_of(address) == file_of((const void *)names_cudnn);
}

// A lookup of ours that fails must leave no message for the program's next dlerror.
static void *look_up(void *handle, const char *name) {
    void *symbol = handle != NULL ? real_dlsym()(handle, name) : NULL;
    if (symbol == NULL) {
        dlerror();
    }
    return symbol != NULL && !address_is_ours(symbol) ? symbol : NULL;
}

// The library stays open if it has the symbol, because the result is kept.
static void *symbol_in_file(const char *path, const char *name) {
    void *handle = path[0] != '\0' ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = look_up(handle, name);
    if (handle != NULL && symbol == NULL) {
        dlclose(handle);
    }
    return symbol;
}

void *symbol_beside(const void *address, const char *name) {
    return symbol_in_file(file_of(address), name);
}

typedef struct {
    size_t to_skip;
    char path[4096];
} Search;

static int take_cudnn(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    Search *search = context;
    if (!names_cudnn(info->dlpi_name) || search->to_skip-- > 0) {
        return 0;
    }
    snprintf(search->path, sizeof search->path, "%s", info->dlpi_name);
    return 1;
}

void *symbol_of_any_cudnn(const char *name) {
    Search search;
    void *symbol = NULL;
    for (size_t i = 0; symbol == NULL; i++) {
        search.to_skip = i;
        if (dl_iterate_phdr(take_cudnn, &search) == 0) {
            break;
        }
        symbol = symbol_in_file(search.path, name);
    }
    return symbol;
}

// Gives ".so.9" for a function of cuDNN 9.
static const char *ending_of(const void *symbol) {
    const char *ending = strstr(basename(file_of(symbol)), ".so");
    return ending != NULL ? ending : "";
}

// The loader prefers the global scope, but cuDNN's symbols have versions. So a caller that links to
// another major version than the global one gets its own.
void *symbol_for_caller(const void *caller, const char *name) {
    void *global = look_up(RTLD_NEXT, name);
    void *own = symbol_beside(caller, name);
    if (global != NULL && own != NULL && address_is_in_cudnn(global) &&
        strncmp(ending_of(global), ending_of(own), strlen(".so.9")) != 0) {
        return own;
    }
    return global != NULL ? global : own;
}
