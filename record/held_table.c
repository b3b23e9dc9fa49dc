#include "record/held_table.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

// A limit on the size of files holds for this memory too.
void held_table_open(HeldTable *table) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    int file =
        limit.rlim_cur >= sizeof(HeldLinesTable) ? memfd_create("cudnnlog", MFD_CLOEXEC) : -1;
    if (file < 0) {
        return;
    }
    void *shared =
        ftruncate(file, sizeof(HeldLinesTable)) == 0
            ? mmap(NULL, sizeof(HeldLinesTable), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
            : MAP_FAILED;
    if (shared == MAP_FAILED) {
        close(file);
        return;
    }
    *table = (HeldTable){shared, file};
    if (getrandom(&table->shared->cookie, sizeof table->shared->cookie, 0) < 0) {
        held_table_close(table);
    }
}

// The process may have written some of the lines already. They then get the same bytes again.
static bool write_held_lines(const HeldLines *held, const char *path) {
    uint64_t size = held->size;
    if (size == 0) {
        return true;
    }
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    bool written =
        size <= MOST_HELD_BYTES && file_write_at(file, held->offset, (Slice){held->bytes, size});
    close(file);
    return written;
}

bool held_table_complete_log(const HeldTable *table, const char *path) {
    struct stat status;
    if (table->shared == NULL || stat(path, &status) != 0) {
        return true;
    }
    for (uint64_t i = 0; i < table->shared->taken && i < MOST_HOLDERS; i++) {
        const HeldLines *held = &table->shared->holders[i];
        if (held->inode == status.st_ino) {
            return write_held_lines(held, path) && !held->has_stopped;
        }
    }
    return true;
}

void held_table_close(HeldTable *table) {
    if (table->shared != NULL) {
        munmap(table->shared, sizeof(HeldLinesTable));
        close(table->file);
    }
    *table = (HeldTable){0};
}
