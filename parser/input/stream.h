// Bytes that are read once from start to end. Streams are stacked: a file, its decompression, a
// member of the archive in it, and so on. Closing a stream closes those below it.
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct Stream Stream;

// Each kind of stream is a struct from malloc that starts with this one.
struct Stream {
    // Gives up to `capacity` bytes, or 0 at the end. It is not called again after an end or a
    // problem.
    size_t (*read)(Stream *stream, char *buffer, size_t capacity);
    // Moves on by up to `count` bytes without reading them, and gives how many. May be NULL.
    uint64_t (*skip)(Stream *stream, uint64_t count);
    // Moves past the hole at the start of a sparse file, before any read. May be NULL.
    void (*skip_hole)(Stream *stream);
    // Releases what the stream holds, but not the struct. May be NULL.
    void (*release)(Stream *stream);

    Error problem; // why the bytes ended early, or empty
    bool is_cut;   // the problem is that compressed data lacks its end
    bool has_ended;
    Text start;   // what stream_start has read
    Slice unread; // the part of `start` that stream_read has not given yet
};

// The bytes have to outlive the stream.
Stream *stream_of_bytes(Slice bytes);

// Gives up to `capacity` bytes, and 0 at the end.
size_t stream_read(Stream *stream, char *buffer, size_t capacity);
// Gives the first 4 KiB without consuming them. The first call has to come before any read.
Slice stream_start(Stream *stream);
// Moves on by up to `count` bytes if that is quicker than reading them, and gives how many.
uint64_t stream_skip(Stream *stream, uint64_t count);
// Adds the rest to `text`. False, with a problem, if it cannot be read or has over `most` bytes.
bool stream_read_whole(Stream *stream, size_t most, Text *text);
// Reads the rest and drops it.
void stream_drain(Stream *stream);

// Why the bytes ended early (a read error, cut or corrupt data, a limit), or NULL.
const char *stream_problem(const Stream *stream);
// Gives `stream` the problem of the one below it. False if that one has none.
bool stream_inherit_problem(Stream *stream, const Stream *below);
void stream_close(Stream *stream);
