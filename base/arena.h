// Memory that is handed out piece by piece and released at once. A zeroed Arena is empty.
#pragma once

#include "base/slice.h"

typedef struct {
    struct ArenaBlock *newest;
    size_t used;  // of the newest block
    size_t total; // handed out since the last reset
} Arena;

// Zeroed, aligned for any type, and valid until the arena is reset or freed.
void *arena_alloc(Arena *arena, size_t count, size_t item_size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

// A NUL-terminated copy.
const char *arena_copy(Arena *arena, Slice text);
const char *arena_printf(Arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Forgets everything handed out, and keeps one block for reuse.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);
