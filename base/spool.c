#include "base/spool.h"

#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum { TAIL_LIMIT = 1024 * 1024, WINDOW_SIZE = 256 * 1024 };

static bool write_at(int file, uint64_t offset, Slice bytes, Error *error) {
    return file_write_at(file, offset, bytes) || file_temporary_failed(error);
}

bool spool_append(Spool *spool, const void *bytes, size_t size, Error *error) {
    text_append(&spool->tail, (Slice){bytes, size});
    if (spool->tail.size < (spool->memory_limit > 0 ? spool->memory_limit : TAIL_LIMIT)) {
        return true;
    }
    if ((spool->spilled == 0 && (spool->file = file_temporary(error)) < 0) ||
        !write_at(spool->file, spool->spilled, text_slice(&spool->tail), error)) {
        return false;
    }
    spool->spilled += spool->tail.size;
    text_clear(&spool->tail);
    return true;
}

static bool move_window(Spool *spool, uint64_t offset, size_t at_least, Error *error) {
    Text *window = &spool->window;
    size_t wanted = at_least > WINDOW_SIZE ? at_least : WINDOW_SIZE;
    if (window->capacity < wanted) {
        window->data = memory_resize(window->data, wanted, 1);
        window->capacity = wanted;
    }
    ssize_t got = pread(spool->file, window->data, wanted, (off_t)offset);
    spool->window_offset = offset;
    window->size = got > 0 ? (size_t)got : 0;
    return window->size >= at_least || file_temporary_failed(error);
}

bool spool_read(Spool *spool, uint64_t offset, void *bytes, size_t size, Error *error) {
    if (size == 0) {
        return true;
    }
    if (offset >= spool->spilled) {
        memcpy(bytes, spool->tail.data + (offset - spool->spilled), size);
        return true;
    }
    bool in_window = offset >= spool->window_offset &&
                     offset + size <= spool->window_offset + spool->window.size;
    if (!in_window && !move_window(spool, offset, size, error)) {
        return false;
    }
    memcpy(bytes, spool->window.data + (offset - spool->window_offset), size);
    return true;
}

bool spool_overwrite(Spool *spool, uint64_t offset, const void *bytes, size_t size, Error *error) {
    if (offset >= spool->spilled) {
        memcpy(spool->tail.data + (offset - spool->spilled), bytes, size);
        return true;
    }
    spool->window.size = 0;
    return write_at(spool->file, offset, (Slice){bytes, size}, error);
}

void spool_clear(Spool *spool) {
    if (spool->spilled > 0) {
        close(spool->file);
    }
    spool->spilled = 0;
    text_clear(&spool->tail);
    text_clear(&spool->window);
}

void spool_free(Spool *spool) {
    spool_clear(spool);
    text_free(&spool->tail);
    text_free(&spool->window);
    *spool = (Spool){0};
}
