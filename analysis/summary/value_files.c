#include "analysis/summary/value_files.h"

void value_files_add(ValueFiles *files, const char *name, const CallPlace *place) {
    uint64_t key = hash_slice(0, slice_of(name));
    if (map_get(&files->names, key) != NULL) {
        return;
    }
    ValueFileList *list =
        slice_starts_with(slice_of(name), "index-") ? &files->index_data : &files->whole_calls;
    if (list->files.count == MOST_VALUE_FILES) {
        list->unlisted_calls++;
        return;
    }
    map_put(&files->names, key, files);
    VECTOR_PUSH(&list->files, ((ValueFile){arena_copy(&files->arena, slice_of(name)), *place}));
}

void value_files_free(ValueFiles *files) {
    VECTOR_FREE(&files->whole_calls.files);
    VECTOR_FREE(&files->index_data.files);
    map_free(&files->names);
    arena_free(&files->arena);
}
