// Streams of a file on disk, the standard input or a pipe.
#pragma once

#include "parser/input/stream.h"

// A file that can be read from its start several times. A pipe cannot be rewound, so what is read
// from it is kept in memory while `keeps_bytes` is set.
typedef struct {
    const char *path;          // "-" for the standard input
    _Atomic uint64_t size;     // of a pipe: what has been read so far
    _Atomic uint64_t position; // where the latest read ended
    uint64_t start;            // the standard input may be open in the middle of a file
    bool is_pipe, keeps_bytes, is_too_long, has_ended;
    int pipe;
    Text kept;
} InputFile;

enum { MOST_KEPT_OF_A_PIPE = 256 * 1024 * 1024 };

// `path` has to outlive the file. Free the file even if this fails.
bool input_file_open(InputFile *file, const char *path, Error *error);
void input_file_free(InputFile *file);

// The file has to outlive the stream. If it cannot be opened, the stream has that problem.
Stream *file_stream_open(InputFile *file);
