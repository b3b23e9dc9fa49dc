// Memory that is handed out piece by piece and released at once. A zeroed Arena is empty.
#pragma once

#include <stdalign.h>

#include "base/text.h"

typedef struct {
    struct ArenaBlock *newest;
    char *next;   // the unused part of the newest block
    size_t room;  // the size of that part
    size_t total; // handed out since the last reset
    // If this is set, all but the first few megabytes come from it. It has to outlive the arena.
    struct PagedMemory *overflow;
} Arena;

// For arena_alloc: starts a block that has room for `size` bytes.
void arena_add_block(Arena *arena, size_t size);

// The memory is zeroed, aligned for any type, and valid until the arena is reset or freed.
__attribute__((returns_nonnull)) static inline void *arena_alloc(Arena *arena, size_t count,
                                                                 size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 4) {
        size = SIZE_MAX / 4; // No allocator grants this, so it ends as "out of memory".
    }
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (arena->next == NULL || size > arena->room) {
        arena_add_block(arena, size);
    }
    char *piece = arena->next;
    arena->next += size;
    arena->room -= size;
    arena->total += size;
    return memset(piece, 0, size);
}
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

// A NUL-terminated copy.
const char *arena_copy(Arena *arena, Slice text);
// The same for a text, which it frees.
const char *arena_take_text(Arena *arena, Text *text);
const char *arena_lowercase(Arena *arena, Slice text);
const char *arena_printf(Arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Forgets everything handed out, and keeps one block for reuse.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);
