#include "parser/input/unpacked.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"

static bool take_id(const char *path, const char *prefix, uint64_t *id, Slice *rest) {
    *rest = slice_of(basename(path));
    return slice_take(rest, prefix) && slice_take_unsigned(rest, id);
}

glob_t unpacked_continuations(const char *path) {
    glob_t found = {0};
    uint64_t id = 0;
    Slice rest;
    if (take_id(path, PACKED_PREFIX, &id, &rest) && slice_is(rest, PACKED_SUFFIX)) {
        Text pattern = {0};
        file_add_literal_pattern(&pattern, file_folder(path));
        text_printf(&pattern, UNPACKED_PREFIX "%" PRIu64 "-*.log", id);
        glob(text_string(&pattern), 0, NULL, &found);
        text_free(&pattern);
    }
    return found;
}

bool unpacked_is_sequel(const char *path) {
    uint64_t id = 0;
    Slice rest;
    if (!take_id(path, UNPACKED_PREFIX, &id, &rest) || !slice_starts_with(rest, "-") ||
        !slice_ends_with(rest, ".log")) {
        return false;
    }
    Text packed = {0};
    text_printf(&packed, "%.*s" PACKED_PREFIX "%" PRIu64 PACKED_SUFFIX, (int)file_folder(path).size,
                path, id);
    bool exists = access(text_string(&packed), F_OK) == 0;
    text_free(&packed);
    return exists;
}

// If the file was copied by a tool that does not keep holes, the hole has become zeros.
void unpacked_skip_hole(const char *path, int file) {
    if (!slice_starts_with(slice_of(basename(path)), UNPACKED_PREFIX)) {
        return;
    }
    off_t start = lseek(file, 0, SEEK_DATA);
    start = start < 0 && errno == ENXIO ? lseek(file, 0, SEEK_END) : start;
    char bytes[64 * 1024];
    for (ssize_t got = 0; start >= 0 && (got = pread(file, bytes, sizeof bytes, start)) > 0;) {
        ssize_t zeros = 0;
        while (zeros < got && bytes[zeros] == '\0') {
            zeros++;
        }
        start = lseek(file, start + zeros, SEEK_SET);
        if (zeros < got) {
            break;
        }
    }
}
