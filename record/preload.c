#include "record/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"

__asm__(".section .rodata\nrecorder_library:\n.incbin \"" RECORDER_LIBRARY
        "\"\nrecorder_library_end:\n.previous");
extern const char recorder_library[] __attribute__((visibility("hidden")));
extern const char recorder_library_end[] __attribute__((visibility("hidden")));

bool preload_has_kernel(void) {
    return RECORDER_HAS_KERNEL;
}

bool preload_write(const char *path, Error *error) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    Slice bytes = {recorder_library, (uintptr_t)recorder_library_end - (uintptr_t)recorder_library};
    struct statvfs disk;
    bool written = (file >= 0 && file_write_at(file, 0, bytes)) ||
                   FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (written && fstatvfs(file, &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0) {
        written = FAIL(error,
                       "%s cannot be loaded, since its file system runs no programs; set TMPDIR to "
                       "a folder on another one",
                       path);
    }
    if (file >= 0) {
        close(file);
    }
    return written;
}
