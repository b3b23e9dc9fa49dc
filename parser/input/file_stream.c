#include "parser/input/file_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

typedef struct {
    Stream stream;
    InputFile *file;
    int descriptor; // not used for a pipe
    uint64_t offset;
} FileStream;

static int open_path(const char *path, Error *error) {
    int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_format(error, "cannot open %s: %s", path, strerror(errno));
    }
    return descriptor;
}

bool input_file_open(InputFile *file, const char *path, Error *error) {
    *file = (InputFile){.path = path};
    int descriptor = open_path(path, error);
    if (descriptor < 0) {
        return false;
    }
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        file->size = (uint64_t)status.st_size;
        file->start = (uint64_t)lseek(descriptor, 0, SEEK_CUR);
        close(descriptor);
    } else {
        file->is_pipe = file->keeps_bytes = true;
        file->pipe = descriptor;
    }
    return true;
}

void input_file_free(InputFile *file) {
    if (file->is_pipe) {
        close(file->pipe);
    }
    text_free(&file->kept);
}

static size_t count_read(FileStream *self, ssize_t got) {
    if (got < 0) {
        error_format(&self->stream.problem, "reading failed: %s", strerror(errno));
        return 0;
    }
    self->offset += (uint64_t)got;
    self->file->position = self->offset;
    return (size_t)got;
}

// The descriptor's own offset is not used, because a forked child shares it.
static size_t read_file(Stream *stream, char *buffer, size_t capacity) {
    FileStream *self = (FileStream *)stream;
    return count_read(
        self, TEMP_FAILURE_RETRY(pread(self->descriptor, buffer, capacity, (off_t)self->offset)));
}

static size_t read_pipe(Stream *stream, char *buffer, size_t capacity) {
    FileStream *self = (FileStream *)stream;
    InputFile *file = self->file;
    if (self->offset < file->kept.size) {
        Slice rest = slice_skip(text_slice(&file->kept), self->offset);
        return count_read(self, (ssize_t)slice_take_bytes(&rest, buffer, capacity));
    }
    if (file->has_ended) {
        return 0; // A terminal would wait for more.
    }
    size_t size = count_read(self, TEMP_FAILURE_RETRY(read(file->pipe, buffer, capacity)));
    file->has_ended = size == 0 && stream_problem(stream) == NULL;
    file->size += size;
    if (file->keeps_bytes && file->size > MOST_KEPT_OF_A_PIPE) {
        file->is_too_long = true;
        return 0;
    }
    if (file->keeps_bytes) {
        text_append(&file->kept, (Slice){buffer, size});
    }
    return size;
}

// It stops at the end of the file, so that the reader of a cut archive notices the cut.
static uint64_t skip_in_file(Stream *stream, uint64_t count) {
    FileStream *self = (FileStream *)stream;
    uint64_t left = self->file->size > self->offset ? self->file->size - self->offset : 0;
    count = count < left ? count : left;
    self->offset += count;
    return count;
}

static void skip_hole_in_file(Stream *stream) {
    FileStream *self = (FileStream *)stream;
    off_t start = lseek(self->descriptor, 0, SEEK_DATA);
    start = start < 0 && errno == ENXIO ? lseek(self->descriptor, 0, SEEK_END) : start;
    self->offset = start > 0 ? (uint64_t)start : 0;
}

static void close_file(Stream *stream) {
    close(((FileStream *)stream)->descriptor);
}

Stream *file_stream_open(InputFile *file) {
    FileStream *self = memory_zeroed(1, sizeof *self);
    self->file = file;
    self->offset = file->start;
    if (file->is_pipe) {
        self->stream.read = read_pipe;
        return &self->stream;
    }
    self->descriptor = open_path(file->path, &self->stream.problem);
    if (self->descriptor >= 0) {
        self->stream = (Stream){read_file, skip_in_file, skip_hole_in_file, .release = close_file};
    }
    return &self->stream;
}
