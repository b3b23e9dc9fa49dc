// Why gzip and Zstandard are not left to libarchive. If one of these fails because libarchive has
// improved, it can replace the decompressors in parser/input/compression.c.
#include <archive.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "parser/input/compression.h"
#include "tests/unit/unit.h"

enum { SIZE = 100000 };

static char text[SIZE];
static char packed[2 * SIZE];
static char unpacked[2 * SIZE];

typedef struct {
    size_t size;
    bool has_problem;
} Unpacked;

__attribute__((constructor)) static void make_text(void) {
    for (size_t i = 0; i < SIZE; i++) {
        text[i] = (char)('a' + i * i % 23);
    }
}

static Unpacked by_libarchive(size_t packed_size) {
    struct archive *reader = archive_read_new();
    assert_int_equal(archive_read_support_filter_gzip(reader), ARCHIVE_OK);
    assert_int_equal(archive_read_support_filter_zstd(reader), ARCHIVE_OK);
    archive_read_support_format_raw(reader);
    struct archive_entry *entry = NULL;
    int status = archive_read_open_memory(reader, packed, packed_size);
    status = status == ARCHIVE_OK ? archive_read_next_header(reader, &entry) : status;
    Unpacked result = {0};
    while (status == ARCHIVE_OK) {
        const void *block = NULL;
        size_t size = 0;
        status = archive_read_data_block(reader, &block, &size, &(la_int64_t){0});
        result.size += status == ARCHIVE_OK ? size : 0;
    }
    result.has_problem = status != ARCHIVE_EOF;
    archive_read_free(reader);
    return result;
}

static Unpacked by_cudnnlog(size_t packed_size) {
    Stream *stream = decompress(stream_of_bytes((Slice){packed, packed_size}), NULL);
    Unpacked result = {0};
    for (size_t got = 1; got > 0; result.size += got) {
        got = stream_read(stream, unpacked + result.size, sizeof unpacked - result.size);
    }
    result.has_problem = stream_problem(stream) != NULL;
    stream_close(stream);
    assert_memory_equal(unpacked, text, result.size);
    return result;
}

static size_t pack_with_gzip(int flush) {
    z_stream gzip = {.next_in = (const Bytef *)text,
                     .avail_in = SIZE,
                     .next_out = (Bytef *)packed,
                     .avail_out = sizeof packed};
    assert_int_equal(deflateInit2(&gzip, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY),
                     Z_OK);
    deflate(&gzip, flush);
    deflateEnd(&gzip);
    return gzip.total_out;
}

// A writer has flushed all its text, and is killed before it ends the file.
TEST(the_end_of_an_unfinished_gzip_file) {
    size_t size = pack_with_gzip(Z_SYNC_FLUSH);
    assert_int_equal(by_cudnnlog(size).size, SIZE);
    assert_true(by_libarchive(size).size < SIZE);
}

TEST(the_end_of_an_unfinished_zstandard_file) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_outBuffer out = {packed, sizeof packed, 0};
    assert_int_equal(
        ZSTD_compressStream2(context, &out, &(ZSTD_inBuffer){text, SIZE, 0}, ZSTD_e_flush), 0);
    ZSTD_freeCCtx(context);
    assert_int_equal(by_cudnnlog(out.pos).size, SIZE);
    assert_true(by_libarchive(out.pos).size < SIZE);
}

TEST(a_wrong_gzip_checksum) {
    size_t size = pack_with_gzip(Z_FINISH);
    assert_int_equal(by_libarchive(size).size, SIZE);
    packed[size - 6] ^= 1;
    assert_true(by_cudnnlog(size).has_problem);
    assert_false(by_libarchive(size).has_problem);
}
