#include "record/processes.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"

enum { LARGEST_MAP = 64 * 1024 * 1024, MOST_LIBRARIES = 64 };

bool process_holds_file(uint64_t process, const char *path) {
    char folder[64];
    snprintf(folder, sizeof folder, "/proc/%" PRIu64 "/fd", process);
    struct stat wanted;
    DIR *files = stat(path, &wanted) == 0 ? opendir(folder) : NULL;
    bool holds = false;
    for (struct dirent *entry; files != NULL && !holds && (entry = readdir(files)) != NULL;) {
        struct stat held;
        holds = fstatat(dirfd(files), entry->d_name, &held, 0) == 0 &&
                held.st_dev == wanted.st_dev && held.st_ino == wanted.st_ino;
    }
    if (files != NULL) {
        closedir(files);
    }
    return holds;
}

static bool is_of_cuda(Slice path) {
    static const char *const stems[] = {"libcudnn",  "libcuda.",  "libcudart",
                                        "libcublas", "libnvrtc.", "libnvJitLink"};
    Slice name =
        slice_between((const char *)memrchr(path.data, '/', path.size) + 1, slice_end(path));
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        if (slice_starts_with(name, stems[i])) {
            return true;
        }
    }
    return false;
}

static bool is_listed(const PathList *libraries, Slice path) {
    for (size_t i = 0; i < libraries->count; i++) {
        if (slice_is(path, libraries->items[i])) {
            return true;
        }
    }
    return false;
}

bool process_add_libraries(uint64_t process, PathList *libraries, Arena *arena) {
    char name[64];
    snprintf(name, sizeof name, "/proc/%" PRIu64 "/maps", process);
    Text maps = {0};
    file_read_whole(name, LARGEST_MAP, &maps);
    size_t before = libraries->count;
    Slice rest = text_slice(&maps);
    for (Slice line; slice_take_line(&rest, &line) && libraries->count < MOST_LIBRARIES;) {
        const char *slash = slice_find(line, "/");
        Slice path = slash != NULL ? slice_between(slash, slice_end(line)) : (Slice){0};
        if (slash != NULL && is_of_cuda(path) && !is_listed(libraries, path)) {
            VECTOR_PUSH(libraries, arena_copy(arena, path));
        }
    }
    text_free(&maps);
    return libraries->count > before;
}
