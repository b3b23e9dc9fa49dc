// Finds the real functions behind this library's own.
#pragma once

#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

typedef void *SymbolLookup(void *handle, const char *name);
// The C library's dlsym. This may be called before any constructor has run.
SymbolLookup *real_dlsym(void);

// Looks in the library that holds `address`, and in those that it links to. NULL if that fails.
void *symbol_beside(const void *address, const char *name);
// The function that the code at `caller` would have got without this library, or NULL.
void *symbol_for_caller(const void *caller, const char *name);
// Looks in any cuDNN that is loaded.
void *symbol_of_any_cudnn(const char *name);

bool address_is_in_cudnn(const void *address);
bool address_is_ours(const void *address);
