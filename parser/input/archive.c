#include "parser/input/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"
#include "parser/input/unpacked.h"

enum { INPUT_SIZE = 128 * 1024, MAGIC_SIZE = 4, NO_FILE = -1 };

typedef enum { PLAIN, GZIP, ZSTANDARD } Packing;

struct Archive {
    int file;
    char *input;
    Slice unread;
    Packing packing;
    z_stream gzip;
    ZSTD_DCtx *zstandard;
    bool inside_frame;
    uint64_t file_size;
    _Atomic uint64_t bytes_read;
    Error problem;
    glob_t sequels;
    size_t sequels_opened;
};

static size_t read_file(Archive *archive, char *buffer, size_t capacity) {
    while (archive->file != NO_FILE) {
        ssize_t got = read(archive->file, buffer, capacity);
        if (got >= 0) {
            archive->bytes_read += (uint64_t)got;
            return (size_t)got;
        }
        if (errno != EINTR) {
            error_format(&archive->problem, "reading failed: %s", strerror(errno));
            break;
        }
    }
    return 0;
}

static void refill(Archive *archive) {
    if (archive->unread.size == 0) {
        archive->unread = (Slice){archive->input, read_file(archive, archive->input, INPUT_SIZE)};
    }
}

static bool starts_like_zstandard(Slice start) {
    // Parallel compressors put a skippable frame first.
    bool skippable = start.size >= MAGIC_SIZE && (start.data[0] & 0xf0) == 0x50 &&
                     slice_starts_with(slice_skip(start, 1), "\x2a\x4d\x18");
    return skippable || slice_starts_with(start, "\x28\xb5\x2f\xfd");
}

static void detect_packing(Archive *archive) {
    bool ready = true;
    if (slice_starts_with(archive->unread, "\x1f\x8b")) {
        archive->packing = GZIP;
        ready = inflateInit2(&archive->gzip, MAX_WBITS + 16) == Z_OK;
    } else if (starts_like_zstandard(archive->unread)) {
        archive->packing = ZSTANDARD;
        archive->zstandard = ZSTD_createDCtx();
        // Archives made with `zstd --long=31` are refused by default.
        ready = archive->zstandard != NULL &&
                !ZSTD_isError(ZSTD_DCtx_setParameter(archive->zstandard, ZSTD_d_windowLogMax, 31));
    }
    if (!ready) {
        error_format(&archive->problem, "there is no memory to unpack the archive");
    }
}

Archive *archive_open(const char *path, Error *error) {
    int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        error_format(error, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    unpacked_skip_hole(path, file);
    Archive *archive = memory_zeroed(1, sizeof *archive);
    archive->file = file;
    archive->sequels = unpacked_continuations(path);
    struct stat status;
    archive->file_size =
        fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    archive->input = memory_resize(NULL, INPUT_SIZE, 1);
    size_t size = 0;
    for (size_t got = 1; got > 0 && size < MAGIC_SIZE; size += got) {
        got = read_file(archive, archive->input + size, INPUT_SIZE - size);
    }
    archive->unread = (Slice){archive->input, size};
    detect_packing(archive);
    return archive;
}

Archive *archive_of_bytes(Slice bytes) {
    Archive *archive = memory_zeroed(1, sizeof *archive);
    archive->file = NO_FILE;
    archive->unread = bytes;
    detect_packing(archive);
    return archive;
}

static size_t read_plain(Archive *archive, char *buffer, size_t capacity) {
    if (archive->unread.size == 0) {
        return read_file(archive, buffer, capacity);
    }
    size_t size = archive->unread.size < capacity ? archive->unread.size : capacity;
    memcpy(buffer, archive->unread.data, size);
    archive->unread = slice_skip(archive->unread, size);
    return size;
}

static uInt clamp_for_zlib(size_t size) {
    return size < UINT_MAX ? (uInt)size : UINT_MAX;
}

static size_t unpack_gzip(Archive *archive, char *buffer, size_t capacity) {
    z_stream *stream = &archive->gzip;
    stream->next_in = (const Bytef *)archive->unread.data;
    stream->avail_in = clamp_for_zlib(archive->unread.size);
    stream->next_out = (Bytef *)buffer;
    stream->avail_out = clamp_for_zlib(capacity);
    int result = inflate(stream, Z_NO_FLUSH);
    archive->unread = slice_between((const char *)stream->next_in, slice_end(archive->unread));
    archive->inside_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) {
        inflateReset(stream); // Archives may be joined end to end.
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
        error_format(&archive->problem, "the gzip data is corrupt: %s",
                     stream->msg != NULL ? stream->msg : zError(result));
    }
    return (size_t)((char *)stream->next_out - buffer);
}

static size_t unpack_zstandard(Archive *archive, void *buffer, size_t capacity) {
    ZSTD_inBuffer in = {archive->unread.data, archive->unread.size, 0};
    ZSTD_outBuffer out = {buffer, capacity, 0};
    size_t result = ZSTD_decompressStream(archive->zstandard, &out, &in);
    archive->unread = slice_skip(archive->unread, in.pos);
    archive->inside_frame = result != 0;
    if (ZSTD_isError(result)) {
        error_format(&archive->problem, "the Zstandard data is corrupt: %s",
                     ZSTD_getErrorName(result));
    }
    return out.pos;
}

static bool open_sequel(Archive *archive) {
    if (archive->sequels_opened == archive->sequels.gl_pathc) {
        return false;
    }
    const char *path = archive->sequels.gl_pathv[archive->sequels_opened++];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return FAIL(&archive->problem, "cannot open %s, where the log goes on: %s", path,
                    strerror(errno));
    }
    unpacked_skip_hole(path, file);
    close(archive->file);
    archive->file = file;
    return true;
}

size_t archive_read(Archive *archive, char *buffer, size_t capacity) {
    while (archive_problem(archive) == NULL) {
        if (archive->packing == PLAIN || archive->sequels_opened > 0) {
            size_t size = read_plain(archive, buffer, capacity);
            if (size > 0 || !open_sequel(archive)) {
                return size;
            }
            continue;
        }
        refill(archive);
        bool input_ended = archive->unread.size == 0;
        if (input_ended && !archive->inside_frame) {
            if (open_sequel(archive)) {
                continue;
            }
            break;
        }
        size_t size = archive->packing == GZIP ? unpack_gzip(archive, buffer, capacity)
                                               : unpack_zstandard(archive, buffer, capacity);
        if (size > 0) {
            return size;
        }
        if (input_ended && archive->inside_frame && !open_sequel(archive) &&
            archive_problem(archive) == NULL) {
            error_format(&archive->problem, "the archive is cut short; what follows is lost");
        }
    }
    return 0;
}

void archive_position(const Archive *archive, uint64_t *read, uint64_t *total) {
    *read = archive->bytes_read;
    *total = archive->file_size;
}

const char *archive_problem(const Archive *archive) {
    return archive->problem.message[0] != '\0' ? archive->problem.message : NULL;
}

void archive_close(Archive *archive) {
    if (archive->packing == GZIP) {
        inflateEnd(&archive->gzip);
    }
    ZSTD_freeDCtx(archive->zstandard);
    if (archive->file != NO_FILE) {
        close(archive->file);
    }
    globfree(&archive->sequels);
    free(archive->input);
    free(archive);
}
