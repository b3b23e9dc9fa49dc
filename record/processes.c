#include "record/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bool any_process(bool (*test)(uint64_t process, void *context), void *context) {
    DIR *processes = opendir("/proc");
    bool found = false;
    for (struct dirent *entry;
         processes != NULL && !found && (entry = readdir(processes)) != NULL;) {
        Slice name = slice_of(entry->d_name);
        uint64_t id = 0;
        found = slice_take_unsigned(&name, &id) && test(id, context);
    }
    if (processes != NULL) {
        closedir(processes);
    }
    return found;
}

static bool holds_file(uint64_t process, void *path) {
    return process_holds_file(process, path);
}

// The kernel grants a read lease only on a file that nobody has open for writing. Asking for one is
// far quicker than searching /proc.
bool processes_write_to(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_free = file < 0 || fcntl(file, F_SETLEASE, F_RDLCK) == 0;
    if (file >= 0) {
        close(file);
    }
    return !is_free && any_process(holds_file, (void *)path);
}

typedef struct {
    const char *path;
    ino_t first_namespace; // 0 until a process has the file
} Sharing;

static bool holds_from_other_namespace(uint64_t process, void *context) {
    Sharing *sharing = context;
    char name[64];
    snprintf(name, sizeof name, "/proc/%" PRIu64 "/ns/pid", process);
    struct stat namespace;
    if (!process_holds_file(process, sharing->path) || stat(name, &namespace) != 0) {
        return false;
    }
    sharing->first_namespace =
        sharing->first_namespace != 0 ? sharing->first_namespace : namespace.st_ino;
    return namespace.st_ino != sharing->first_namespace;
}

bool namespaces_share_file(const char *path) {
    return any_process(holds_from_other_namespace, &(Sharing){.path = path});
}

static bool has_in_environment(uint64_t process, void *text) {
    char name[64];
    snprintf(name, sizeof name, "/proc/%" PRIu64 "/environ", process);
    Text environment = {0};
    bool has = file_read_whole(name, LARGEST_MAP, &environment) &&
               slice_find(text_slice(&environment), text) != NULL;
    text_free(&environment);
    return has;
}

bool processes_inherited(const char *text) {
    return any_process(has_in_environment, (void *)text);
}

static bool is_of_cuda(Slice path) {
    static const char *const stems[] = {
        "libcudnn", "libcuda.", "libcudart", "libcublas", "libnvrtc.", "libnvJitLink",
        // These tell which framework the program uses.
        "libtorch_cuda.", "xla_cuda_plugin.", "libtensorflow_framework."};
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
