#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *file_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder != NULL && folder[0] != '\0' ? folder : "/tmp";
}

Slice file_folder(const char *path) {
    return slice_between(path, basename(path));
}

bool file_temporary_failed(Error *error) {
    return FAIL(error, "cannot use a temporary file in %s: %s; set TMPDIR to a folder with room",
                file_temporary_folder(), strerror(errno));
}

int file_temporary(Error *error) {
    Text path = {0};
    text_printf(&path, "%s/cudnnlog-XXXXXX", file_temporary_folder());
    int file = mkostemp(path.data, O_CLOEXEC);
    if (file < 0) {
        file_temporary_failed(error);
    } else {
        unlink(path.data);
    }
    text_free(&path);
    return file;
}

void file_add_literal_pattern(Text *pattern, Slice path) {
    for (size_t i = 0; i < path.size; i++) {
        text_printf(pattern, "%s%c", strchr("*?[\\", path.data[i]) != NULL ? "\\" : "",
                    path.data[i]);
    }
}

bool file_write_at(int file, uint64_t offset, Slice bytes) {
    while (bytes.size > 0) {
        ssize_t written = pwrite(file, bytes.data, bytes.size, (off_t)offset);
        if (written <= 0) {
            return false;
        }
        bytes = slice_skip(bytes, (size_t)written);
        offset += (uint64_t)written;
    }
    return true;
}

bool file_read_whole(const char *path, size_t most, Text *text) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    char bytes[16 * 1024];
    ssize_t got = 0;
    while (text->size <= most && (got = read(file, bytes, sizeof bytes)) > 0) {
        text_append(text, (Slice){bytes, (size_t)got});
    }
    int cause = got > 0 ? EFBIG : errno;
    close(file);
    errno = cause;
    return got == 0;
}
