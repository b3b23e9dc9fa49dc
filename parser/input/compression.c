// gzip and Zstandard do not go through libarchive. It drops the last block before a cut, where a
// killed program's last calls are, and it does not check gzip's checksum.
// tests/unit/test_compression.c shows both, and fails once libarchive can take over.
#include "parser/input/compression.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/memory.h"
#include "parser/input/archive.h"

enum { INPUT_SIZE = 128 * 1024, MOST_LAYERS = 2 };

typedef struct {
    Stream stream;
    Stream *below;
    char *input;
    Slice unread;
    bool inside_frame;
    z_stream gzip;
    ZSTD_DCtx *zstandard; // NULL for gzip
} Decompressor;

static uInt clamp_for_zlib(size_t size) {
    return size < UINT_MAX ? (uInt)size : UINT_MAX;
}

static void note_lack_of_memory(Decompressor *self) {
    error_format(&self->stream.problem, NO_MEMORY_TO_UNPACK);
}

static size_t run_gzip(Decompressor *self, char *buffer, size_t capacity) {
    z_stream *gzip = &self->gzip;
    gzip->next_in = (const Bytef *)self->unread.data;
    gzip->avail_in = clamp_for_zlib(self->unread.size);
    gzip->next_out = (Bytef *)buffer;
    gzip->avail_out = clamp_for_zlib(capacity);
    int result = inflate(gzip, Z_NO_FLUSH);
    self->unread = slice_between((const char *)gzip->next_in, slice_end(self->unread));
    self->inside_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) {
        inflateReset(gzip); // Compressed files may be joined end to end.
    } else if (result == Z_MEM_ERROR) {
        note_lack_of_memory(self);
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
        error_format(&self->stream.problem, "the gzip data is corrupt: %s",
                     gzip->msg != NULL ? gzip->msg : zError(result));
    }
    return (size_t)((char *)gzip->next_out - buffer);
}

static size_t run_zstandard(Decompressor *self, void *buffer, size_t capacity) {
    ZSTD_inBuffer in = {self->unread.data, self->unread.size, 0};
    ZSTD_outBuffer out = {buffer, capacity, 0};
    size_t result = ZSTD_decompressStream(self->zstandard, &out, &in);
    self->unread = slice_skip(self->unread, in.pos);
    self->inside_frame = result != 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
        note_lack_of_memory(self);
    } else if (ZSTD_isError(result)) {
        error_format(&self->stream.problem, "the Zstandard data is corrupt: %s",
                     ZSTD_getErrorName(result));
    }
    return out.pos;
}

static size_t read_decompressed(Stream *stream, char *buffer, size_t capacity) {
    Decompressor *self = (Decompressor *)stream;
    while (stream_problem(stream) == NULL) {
        if (self->unread.size == 0) {
            self->unread = (Slice){self->input, stream_read(self->below, self->input, INPUT_SIZE)};
        }
        bool input_ended = self->unread.size == 0;
        // Tapes and some uploads pad a file with zeros. No frame starts with a zero.
        while (!self->inside_frame && self->unread.size > 0 && self->unread.data[0] == '\0') {
            self->unread = slice_skip(self->unread, 1);
        }
        size_t size = 0;
        if (self->inside_frame || self->unread.size > 0) {
            size = self->zstandard != NULL ? run_zstandard(self, buffer, capacity)
                                           : run_gzip(self, buffer, capacity);
        }
        if (size > 0) {
            return size;
        }
        if (input_ended) {
            if (!stream_inherit_problem(stream, self->below) && self->inside_frame) {
                error_format(&stream->problem, "the archive is cut short; what follows is lost");
                stream->is_cut = true;
            }
            break;
        }
    }
    return 0;
}

static void release_decompressor(Stream *stream) {
    Decompressor *self = (Decompressor *)stream;
    inflateEnd(&self->gzip);
    ZSTD_freeDCtx(self->zstandard);
    free(self->input);
    stream_close(self->below);
}

static Stream *open_decompressor(Stream *below, bool is_gzip) {
    Decompressor *self = memory_zeroed(1, sizeof *self);
    self->stream = (Stream){read_decompressed, .release = release_decompressor};
    self->below = below;
    self->input = memory_resize(NULL, INPUT_SIZE, 1);
    self->zstandard = is_gzip ? NULL : ZSTD_createDCtx();
    // Data from `zstd --long=31` is refused by default.
    bool is_ready =
        is_gzip
            ? inflateInit2(&self->gzip, MAX_WBITS + 16) == Z_OK
            : self->zstandard != NULL &&
                  !ZSTD_isError(ZSTD_DCtx_setParameter(self->zstandard, ZSTD_d_windowLogMax, 31));
    if (!is_ready) {
        note_lack_of_memory(self);
    }
    return &self->stream;
}

static bool starts_like_zstandard(Slice start) {
    // Parallel compressors put a skippable frame first.
    bool skippable = start.size > 0 && (start.data[0] & 0xf0) == 0x50 &&
                     slice_starts_with(slice_skip(start, 1), "\x2a\x4d\x18");
    return skippable || slice_starts_with(start, "\x28\xb5\x2f\xfd");
}

static bool starts_like_bzip2(Slice start) {
    return slice_take(&start, "BZh") && start.size > 0 &&
           slice_starts_with(slice_skip(start, 1), "1AY&SY");
}

Stream *decompress(Stream *stream, Expansion *expansion) {
    for (size_t layer = 0; layer < MOST_LAYERS; layer++) {
        Slice start = stream_start(stream);
        bool is_gzip = slice_starts_with(start, "\x1f\x8b");
        if (is_gzip || starts_like_zstandard(start)) {
            stream = open_decompressor(stream, is_gzip);
        } else if (slice_starts_with(start, "\3757zXZ") || starts_like_bzip2(start)) {
            stream = archive_decompress(stream);
        } else {
            break;
        }
        stream = expansion != NULL ? expansion_count(expansion, stream) : stream;
    }
    return stream;
}
