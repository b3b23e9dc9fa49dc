#include "base/paged_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"

enum { MAPPING_UNIT = 16 * 1024 * 1024, USES_BETWEEN_EVICTIONS = 64 };

// The disk space is reserved first, since touching a page that has none would be fatal.
static bool add_mapping(PagedMemory *memory, size_t least) {
    size_t size = (least / MAPPING_UNIT + 1) * MAPPING_UNIT;
    int file = memory->mappings.count > 0 ? memory->file : file_temporary(&(Error){""});
    off_t offset = (off_t)memory->file_size;
    void *start = file >= 0 && posix_fallocate(file, offset, (off_t)size) == 0
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset)
                      : MAP_FAILED;
    if (start == MAP_FAILED) {
        if (file >= 0 && memory->mappings.count == 0) {
            close(file);
        }
        return false;
    }
    VECTOR_PUSH(&memory->mappings, ((Mapping){start, size}));
    memory->used = 0;
    memory->file = file;
    memory->file_size += size;
    return true;
}

void *paged_memory_take(PagedMemory *memory, size_t size) {
    size_t count = memory->mappings.count;
    if ((count == 0 || size > memory->mappings.items[count - 1].size - memory->used) &&
        !add_mapping(memory, size)) {
        return NULL;
    }
    memory->used += size;
    return memory->mappings.items[memory->mappings.count - 1].start + memory->used - size;
}

void paged_memory_note_use(PagedMemory *memory) {
    if (memory == NULL || ++memory->uses < USES_BETWEEN_EVICTIONS) {
        return;
    }
    memory->uses = 0;
    for (size_t i = 0; i < memory->mappings.count; i++) {
        madvise(memory->mappings.items[i].start, memory->mappings.items[i].size, MADV_DONTNEED);
    }
}

void paged_memory_free(PagedMemory *memory) {
    for (size_t i = 0; i < memory->mappings.count; i++) {
        munmap(memory->mappings.items[i].start, memory->mappings.items[i].size);
    }
    if (memory->mappings.count > 0) {
        close(memory->file);
    }
    VECTOR_FREE(&memory->mappings);
    *memory = (PagedMemory){0};
}
