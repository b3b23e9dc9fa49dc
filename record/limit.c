// --keep: writes a process's log again as its head, a mark, and its last calls. Only the frames
// round the cut are packed anew, and the new file takes the place of the old one at once.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "record/boundaries.h"
#include "record/process_log.h"

typedef struct {
    int from, to;
    uint64_t size; // of the new file
    bool failed;
} Copy;

static Frame frame_at(const ProcessLog *log, size_t index) {
    return index < log->frames.count ? log->frames.items[index]
                                     : (Frame){log->file_size, log->position};
}

static void write_bytes(Copy *copy, Slice bytes) {
    copy->failed = copy->failed || !file_write_at(copy->to, copy->size, bytes);
    copy->size += bytes.size;
}

static void write_frame(Copy *copy, Slice text) {
    size_t room = ZSTD_compressBound(text.size);
    char *packed = memory_resize(NULL, room, 1);
    size_t size = ZSTD_compress(packed, room, text.data, text.size, PACKING_LEVEL);
    copy->failed |= ZSTD_isError(size) != 0;
    write_bytes(copy, (Slice){packed, copy->failed ? 0 : size});
    free(packed);
}

static void copy_frames(Copy *copy, uint64_t start, uint64_t end) {
    char bytes[64 * 1024];
    while (start < end && !copy->failed) {
        ssize_t got = pread(copy->from, bytes, sizeof bytes, (off_t)start);
        copy->failed = got <= 0;
        size_t size = got <= 0 ? 0 : (uint64_t)got < end - start ? (size_t)got : end - start;
        write_bytes(copy, (Slice){bytes, size});
        start += size;
    }
}

// The caller frees the text.
static Slice unpack_frames(Copy *copy, Frame start, Frame end) {
    size_t packed_size = end.offset - start.offset;
    size_t size = end.position - start.position;
    char *packed = memory_resize(NULL, packed_size, 1);
    char *text = memory_resize(NULL, size, 1);
    copy->failed =
        copy->failed ||
        pread(copy->from, packed, packed_size, (off_t)start.offset) != (ssize_t)packed_size ||
        ZSTD_decompress(text, size, packed, packed_size) != size;
    free(packed);
    return (Slice){text, copy->failed ? 0 : size};
}

static Slice head_of(const ProcessLog *log) {
    Slice head = text_slice(&log->head);
    size_t most = head.size < HEAD_BYTES ? head.size : HEAD_BYTES;
    return log->has_gap ? head : (Slice){head.data, boundaries_round(head, most, true).before};
}

// `first` is the index of the first frame that was copied as it was, to `offset`.
static void renumber_frames(ProcessLog *log, Frame repacked, size_t first, uint64_t offset) {
    uint64_t old_offset = frame_at(log, first).offset;
    size_t count = log->frames.count - first;
    memmove(log->frames.items + 1, log->frames.items + first, count * sizeof(Frame));
    log->frames.items[0] = repacked;
    log->frames.count = count + 1;
    for (size_t i = 1; i < log->frames.count; i++) {
        log->frames.items[i].offset += offset - old_offset;
    }
}

static bool rewrite(ProcessLog *log, Copy *copy, const char *partial) {
    // A call with its records is less than this, so one starts within it on either side of the cut.
    enum { LONGEST_CALL = 1024 * 1024 };
    uint64_t cut = log->position - log->keep;
    size_t first = 0;
    while (first + 1 < log->frames.count &&
           frame_at(log, first + 1).position + LONGEST_CALL <= cut) {
        first++;
    }
    size_t end = first + 1;
    while (end < log->frames.count && frame_at(log, end).position < cut + LONGEST_CALL) {
        end++;
    }
    uint64_t base = frame_at(log, first).position;
    Slice text = unpack_frames(copy, frame_at(log, first), frame_at(log, end));
    CallStarts starts = boundaries_round(text, cut - base, first == 0);
    size_t start = starts.from < text.size ? starts.from : starts.before;
    Slice head = head_of(log);
    bool drops = base + start > head.size;
    Frame repacked = {.position = base + start};
    if (drops) {
        Text opening = {0};
        text_append(&opening, head);
        process_log_add_gap_mark(&opening, repacked.position - head.size, "for --keep");
        write_frame(copy, text_slice(&opening));
        text_free(&opening);
        repacked.offset = copy->size;
        write_frame(copy, slice_skip(text, start));
    }
    free((void *)text.data);
    if (!drops) {
        return !copy->failed;
    }
    uint64_t copied_to = copy->size;
    copy_frames(copy, frame_at(log, end).offset, log->file_size);
    if (copy->failed || rename(partial, log->path) != 0) {
        return false;
    }
    renumber_frames(log, repacked, end, copied_to);
    log->file_size = copy->size;
    log->left_out = repacked.position - head.size;
    log->head.size = head.size;
    log->has_gap = true;
    return true;
}

bool process_log_drop_middle(ProcessLog *log) {
    // Hidden, so that it is not read as a log of the folder.
    const char *name = basename(log->path);
    Text partial = {0};
    text_printf(&partial, "%.*s.%s", (int)(name - log->path), log->path, name);
    Copy copy = {open(log->path, O_RDONLY | O_CLOEXEC),
                 .to = open(partial.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    bool rewritten = copy.from >= 0 && copy.to >= 0 && rewrite(log, &copy, partial.data);
    int cause = errno;
    close(copy.from);
    close(copy.to);
    unlink(partial.data);
    text_free(&partial);
    errno = cause;
    return rewritten;
}
