#include "parser/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

enum { INPUT_SIZE = 128 * 1024, MAGIC_SIZE = 4, NO_FILE = -1 };

typedef enum { PLAIN, GZIP, ZSTANDARD } Packing;

struct Source {
    int file;
    char *input;
    Slice unread;
    Packing packing;
    z_stream gzip;
    ZSTD_DCtx *zstandard;
    bool inside_frame;
    Error problem;
};

static size_t read_file(Source *source, char *buffer, size_t capacity) {
    while (source->file != NO_FILE) {
        ssize_t got = read(source->file, buffer, capacity);
        if (got >= 0) {
            return (size_t)got;
        }
        if (errno != EINTR) {
            error_format(&source->problem, "reading failed: %s", strerror(errno));
            break;
        }
    }
    return 0;
}

static void refill(Source *source) {
    if (source->unread.size == 0) {
        source->unread = (Slice){source->input, read_file(source, source->input, INPUT_SIZE)};
    }
}

static bool starts_like_zstandard(Slice start) {
    // Parallel compressors put a skippable frame first.
    bool skippable = start.size >= MAGIC_SIZE && (start.data[0] & 0xf0) == 0x50 &&
                     slice_starts_with(slice_skip(start, 1), "\x2a\x4d\x18");
    return skippable || slice_starts_with(start, "\x28\xb5\x2f\xfd");
}

static void detect_packing(Source *source) {
    bool ready = true;
    if (slice_starts_with(source->unread, "\x1f\x8b")) {
        source->packing = GZIP;
        ready = inflateInit2(&source->gzip, MAX_WBITS + 16) == Z_OK;
    } else if (starts_like_zstandard(source->unread)) {
        source->packing = ZSTANDARD;
        source->zstandard = ZSTD_createDCtx();
        // Archives made with `zstd --long=31` are refused by default.
        ready = source->zstandard != NULL &&
                !ZSTD_isError(ZSTD_DCtx_setParameter(source->zstandard, ZSTD_d_windowLogMax, 31));
    }
    if (!ready) {
        error_format(&source->problem, "there is no memory to unpack the archive");
    }
}

Source *source_open(const char *path, Error *error) {
    int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        error_format(error, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    Source *source = memory_zeroed(1, sizeof *source);
    source->file = file;
    source->input = memory_resize(NULL, INPUT_SIZE, 1);
    size_t size = 0;
    for (size_t got = 1; got > 0 && size < MAGIC_SIZE; size += got) {
        got = read_file(source, source->input + size, INPUT_SIZE - size);
    }
    source->unread = (Slice){source->input, size};
    detect_packing(source);
    return source;
}

Source *source_of_bytes(Slice bytes) {
    Source *source = memory_zeroed(1, sizeof *source);
    source->file = NO_FILE;
    source->unread = bytes;
    detect_packing(source);
    return source;
}

static size_t read_plain(Source *source, char *buffer, size_t capacity) {
    if (source->unread.size == 0) {
        return read_file(source, buffer, capacity);
    }
    size_t size = source->unread.size < capacity ? source->unread.size : capacity;
    memcpy(buffer, source->unread.data, size);
    source->unread = slice_skip(source->unread, size);
    return size;
}

static uInt clamp_for_zlib(size_t size) {
    return size < UINT_MAX ? (uInt)size : UINT_MAX;
}

static size_t unpack_gzip(Source *source, char *buffer, size_t capacity) {
    z_stream *stream = &source->gzip;
    stream->next_in = (const Bytef *)source->unread.data;
    stream->avail_in = clamp_for_zlib(source->unread.size);
    stream->next_out = (Bytef *)buffer;
    stream->avail_out = clamp_for_zlib(capacity);
    int result = inflate(stream, Z_NO_FLUSH);
    source->unread = slice_between((const char *)stream->next_in, slice_end(source->unread));
    source->inside_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) {
        inflateReset(stream); // Archives may be joined end to end.
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
        error_format(&source->problem, "the gzip data is corrupt: %s",
                     stream->msg != NULL ? stream->msg : zError(result));
    }
    return (size_t)((char *)stream->next_out - buffer);
}

static size_t unpack_zstandard(Source *source, void *buffer, size_t capacity) {
    ZSTD_inBuffer in = {source->unread.data, source->unread.size, 0};
    ZSTD_outBuffer out = {buffer, capacity, 0};
    size_t result = ZSTD_decompressStream(source->zstandard, &out, &in);
    source->unread = slice_skip(source->unread, in.pos);
    source->inside_frame = result != 0;
    if (ZSTD_isError(result)) {
        error_format(&source->problem, "the Zstandard data is corrupt: %s",
                     ZSTD_getErrorName(result));
    }
    return out.pos;
}

size_t source_read(Source *source, char *buffer, size_t capacity) {
    while (source_problem(source) == NULL) {
        if (source->packing == PLAIN) {
            return read_plain(source, buffer, capacity);
        }
        refill(source);
        bool input_ended = source->unread.size == 0;
        if (input_ended && !source->inside_frame) {
            break;
        }
        size_t size = source->packing == GZIP ? unpack_gzip(source, buffer, capacity)
                                              : unpack_zstandard(source, buffer, capacity);
        if (size > 0) {
            return size;
        }
        if (input_ended && source->inside_frame && source_problem(source) == NULL) {
            error_format(&source->problem, "the archive is cut short; what follows is lost");
        }
    }
    return 0;
}

const char *source_problem(const Source *source) {
    return source->problem.message[0] != '\0' ? source->problem.message : NULL;
}

void source_close(Source *source) {
    if (source->packing == GZIP) {
        inflateEnd(&source->gzip);
    }
    ZSTD_freeDCtx(source->zstandard);
    if (source->file != NO_FILE) {
        close(source->file);
    }
    free(source->input);
    free(source);
}
