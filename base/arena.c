#include "base/arena.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/paged_memory.h"

enum { BLOCK_SIZE = 64 * 1024, OVERFLOW_FROM = 8 * 1024 * 1024 };

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    size_t size;
    alignas(max_align_t) char bytes[];
} ArenaBlock;

// A block from the overflow is not linked into the list, since it is not the arena's to free.
void arena_add_block(Arena *arena, size_t size) {
    arena->room = size > BLOCK_SIZE ? size : BLOCK_SIZE;
    arena->next = arena->overflow != NULL && arena->total >= OVERFLOW_FROM
                      ? paged_memory_take(arena->overflow, arena->room)
                      : NULL;
    if (arena->next == NULL) {
        ArenaBlock *block = memory_resize(NULL, 1, sizeof(ArenaBlock) + arena->room);
        block->older = arena->newest;
        block->size = arena->room;
        arena->newest = block;
        arena->next = block->bytes;
    }
}

const char *arena_copy(Arena *arena, Slice text) {
    char *copy = ARENA_NEW(arena, char, text.size + 1);
    return text.size > 0 ? memcpy(copy, text.data, text.size) : copy;
}

const char *arena_take_text(Arena *arena, Text *text) {
    const char *copy = arena_copy(arena, text_slice(text));
    text_free(text);
    return copy;
}

const char *arena_lowercase(Arena *arena, Slice text) {
    char *copy = ARENA_NEW(arena, char, text.size + 1);
    for (size_t i = 0; i < text.size; i++) {
        copy[i] = (char)tolower((unsigned char)text.data[i]);
    }
    return copy;
}

const char *arena_printf(Arena *arena, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    return arena_take_text(arena, &text);
}

void arena_reset(Arena *arena) {
    while (arena->newest != NULL && arena->newest->older != NULL) {
        ArenaBlock *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    if (arena->newest != NULL) {
        *arena = (Arena){arena->newest, arena->newest->bytes, arena->newest->size,
                         .overflow = arena->overflow};
    }
}

void arena_free(Arena *arena) {
    arena_reset(arena);
    free(arena->newest);
    *arena = (Arena){0};
}
