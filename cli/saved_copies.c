#include "cli/saved_copies.h"

#include <unistd.h>

#include "base/files.h"
#include "cli/output.h"

static const char *path_of(const SavedCopies *copies, const SavedFile *file, Text *path) {
    text_clear(path);
    text_printf(path, "%.*s%s", SLICE_ARGS(file_folder(copies->beside)), file->name);
    return text_string(path);
}

static bool has_same_bytes(const char *path, const SavedFile *file) {
    Text present = {0};
    bool same = output_is_a_file(path) && file_read_whole(path, file->bytes.size, &present) &&
                present.size == file->bytes.size &&
                memcmp(present.data, file->bytes.data, present.size) == 0;
    text_free(&present);
    return same;
}

static bool provide(SavedCopies *copies, const SavedFile *file, const char *path, Error *error) {
    Output output;
    if (access(path, F_OK) == 0) {
        return has_same_bytes(path, file) ||
               FAIL(error,
                    "%s is needed for the saved values, but another file has that name\nChoose "
                    "another folder with -o",
                    path);
    }
    if (!output_open(&output, path, error)) {
        return false;
    }
    fwrite(file->bytes.data, 1, file->bytes.size, output.file);
    if (!output_keep(&output, copies->job, error)) {
        return false;
    }
    VECTOR_PUSH(&copies->made, file);
    return true;
}

bool saved_copies_update(SavedCopies *copies, const SavedFileList *files, Error *error) {
    Text path = {0};
    Map needed = {0};
    bool provided = true;
    for (size_t i = 0; i < files->count && provided; i++) {
        map_put(&needed, (uintptr_t)files->items[i], copies);
        provided = provide(copies, files->items[i], path_of(copies, files->items[i], &path), error);
    }
    for (size_t i = copies->made.count; provided && i-- > 0;) {
        if (map_get(&needed, (uintptr_t)copies->made.items[i]) == NULL) {
            unlink(path_of(copies, copies->made.items[i], &path));
            copies->made.items[i] = copies->made.items[--copies->made.count];
        }
    }
    map_free(&needed);
    text_free(&path);
    return provided;
}

void saved_copies_free(SavedCopies *copies) {
    VECTOR_FREE(&copies->made);
}
