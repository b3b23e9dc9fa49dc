#include "replay/protocol/own_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void own_log_connect(const OwnLog *log, bool with_arguments) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", log->file);
    setenv("CUDNN_LOGDEST_DBG", path, 1);
    setenv("CUDNN_LOGLEVEL_DBG", with_arguments ? "3" : "2", 1);
    setenv("CUDNN_LOGINFO_DBG", with_arguments ? "1" : "0", 1);
    setenv("CUDNN_LOGWARN_DBG", "1", 1);
    setenv("CUDNN_LOGERR_DBG", "1", 1);
}

void own_log_silence(void) {
    setenv("CUDNN_LOGDEST_DBG", "/dev/null", 1);
}

static bool copy_out(int file, Slice bytes, Error *error) {
    while (file >= 0 && bytes.size > 0) {
        ssize_t written = write(file, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR) {
            return FAIL(error, "cannot write the --relog file: %s", strerror(errno));
        }
        bytes = slice_skip(bytes, written > 0 ? (size_t)written : 0);
    }
    return true;
}

bool own_log_take(const OwnLog *log, Text *text, Error *error) {
    if (text != NULL) {
        text_clear(text);
    }
    uint64_t before = *log->read;
    char bytes[32 * 1024];
    ssize_t got = 0;
    while ((got = pread(log->file, bytes, sizeof bytes, (off_t)*log->read)) > 0) {
        Slice piece = {bytes, (size_t)got};
        *log->read += piece.size;
        if (text != NULL) {
            text_append(text, piece);
        }
        if (!copy_out(log->copy, piece, error)) {
            return false;
        }
    }
    // The file lives in memory, so what has been read is given back, a megabyte at a time.
    if (before >> 20 != *log->read >> 20) {
        fallocate(log->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)*log->read);
    }
    return true;
}
