#include "record/library/value_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"
#include "record/library/settings.h"

// Index data gets this share of the limit on top of it, in at most so many files.
enum { INDEX_SHARE = 8, MOST_INDEX_FILES = 1024, MOST_CALL_FILES = 256 };

typedef struct {
    char name[96];
    uint64_t bytes;
    SaveReason reason;
} SavedFile;

// The oldest comes first.
typedef struct {
    VECTOR(SavedFile) all;
    uint64_t bytes;
} SavedFiles;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static SavedFiles index_files, call_files;

static void reset_in_child(void) {
    pthread_mutex_init(&lock, NULL);
    index_files = call_files = (SavedFiles){0};
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, reset_in_child);
}

// The file is hidden until it is whole, and only its owner may read it.
static bool write_file(const char *name, const char *function, const FileEntries *entries) {
    static bool has_failed;
    char path[PATH_MAX];
    char partial[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", settings_get()->folder, name);
    snprintf(partial, sizeof partial, "%s/.%s", settings_get()->folder, name);
    int file = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written =
        file >= 0 && tensor_file_write(file, function, entries) && rename(partial, path) == 0;
    int cause = errno;
    if (file >= 0) {
        close(file);
        unlink(partial);
    }
    if (!written && !has_failed) {
        has_failed = true;
        log_message("%s could not be written: %s", name, strerror(cause));
    }
    return written;
}

static void forget_file(SavedFiles *files, size_t index) {
    files->bytes -= files->all.items[index].bytes;
    files->all.count--;
    memmove(files->all.items + index, files->all.items + index + 1,
            (files->all.count - index) * sizeof(SavedFile));
}

static void remove_file(SavedFiles *files, size_t index) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", settings_get()->folder, files->all.items[index].name);
    unlink(path);
    forget_file(files, index);
}

static void add_file(SavedFiles *files, const SavedFile *file) {
    VECTOR_PUSH(&files->all, *file);
    files->bytes += file->bytes;
}

// Gives whether the file was there. It stays on the disk.
static bool forget_name(SavedFiles *files, const char *name) {
    for (size_t i = files->all.count; i-- > 0;) {
        if (strcmp(files->all.items[i].name, name) == 0) {
            forget_file(files, i);
            return true;
        }
    }
    return false;
}

// Removes the files of the least reasons first, and of those the oldest.
static bool make_room(SavedFiles *files, const SavedFile *file, uint64_t limit, size_t most_files) {
    uint64_t staying = file->bytes;
    for (size_t i = 0; i < files->all.count; i++) {
        staying += files->all.items[i].reason > file->reason ? files->all.items[i].bytes : 0;
    }
    while (staying <= limit &&
           (files->bytes + file->bytes > limit || files->all.count >= most_files)) {
        size_t least = 0;
        for (size_t i = 1; i < files->all.count; i++) {
            least = files->all.items[i].reason < files->all.items[least].reason ? i : least;
        }
        remove_file(files, least);
    }
    return staying <= limit;
}

static uint64_t bytes_of(const FileEntries *entries) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < entries->count; i++) {
        bytes += entries->items[i].bytes.size;
    }
    return bytes;
}

void value_files_report_lost_index(IndexLoss reason) {
    static const char *const reasons[] = {
        [INDEX_TOO_LARGE] = "they take over 2 MiB",
        [INDEX_TOO_MANY_IN_FLIGHT] = "too many such calls were waiting for the GPU",
        [INDEX_OVER_VALUES_LIMIT] = "--values-limit left no room for them",
    };
    static atomic_uint reported;
    if ((atomic_fetch_or(&reported, 1U << reason) >> reason & 1) == 0) {
        log_message("the lengths, offsets, page tables or labels of some calls were not saved: %s",
                    reasons[reason]);
    }
}

void value_files_save_index(CallNumber call, const char *function, const FileEntries *entries) {
    uint64_t hash = hash_slice(0, slice_of(log_tag()));
    for (size_t i = 0; i < entries->count; i++) {
        const FileEntry *entry = &entries->items[i];
        hash = hash_slice(hash_slice(hash, slice_of(entry->layout->name)), entry->bytes);
    }
    SavedFile file = {.bytes = bytes_of(entries)};
    snprintf(file.name, sizeof file.name, "index-%016" PRIx64 ".safetensors", hash);
    pthread_mutex_lock(&lock);
    bool is_saved = forget_name(&index_files, file.name);
    if (!is_saved && make_room(&index_files, &file, settings_get()->values_limit / INDEX_SHARE,
                               MOST_INDEX_FILES)) {
        is_saved = write_file(file.name, function, entries);
    } else if (!is_saved) {
        value_files_report_lost_index(INDEX_OVER_VALUES_LIMIT);
    }
    if (is_saved) {
        add_file(&index_files, &file);
        log_add(LIGHT_VALUES_FILE, call, slice_of(file.name));
    }
    pthread_mutex_unlock(&lock);
}

void value_files_report_no_room(const char *function, uint64_t bytes, SaveReason reason) {
    static atomic_uint reported;
    if (reason != SAVED_LATEST && (atomic_fetch_or(&reported, 1U << reason) >> reason & 1) == 0) {
        log_message("a call of %s that %s was not saved: it needs %s, and --values-limit left no "
                    "room for that",
                    function, reason == SAVED_ON_REQUEST ? "--save names" : "wrote NaN",
                    figure_bytes(bytes).text);
    }
}

void value_files_save_call(CallNumber call, const char *function, const FileEntries *entries,
                           SaveReason reason) {
    SavedFile file = {.bytes = bytes_of(entries), reason};
    snprintf(file.name, sizeof file.name, "values-%s-%" PRIu64 ".safetensors", log_tag(), call);
    pthread_mutex_lock(&lock);
    forget_name(&call_files, file.name);
    for (size_t i = call_files.all.count; reason == SAVED_LATEST && i-- > 0;) {
        if (call_files.all.items[i].reason == SAVED_LATEST) {
            remove_file(&call_files, i);
        }
    }
    if (!make_room(&call_files, &file, settings_get()->values_limit, MOST_CALL_FILES)) {
        value_files_report_no_room(function, file.bytes, reason);
    } else if (write_file(file.name, function, entries)) {
        add_file(&call_files, &file);
        log_add(LIGHT_VALUES_FILE, call, slice_of(file.name));
    }
    pthread_mutex_unlock(&lock);
}
