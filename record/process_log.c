#include "record/process_log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/light_format.h"
#include "record/boundaries.h"

// Up to this much packed text, which is about a gigabyte of log, waits in memory. So nothing is
// lost if the disk is full for a moment.
enum { MOST_PENDING = 16 * 1024 * 1024 };
enum { SMALLEST_FRAME = 64 * 1024, LARGEST_FRAME = 16 * 1024 * 1024 };

static void pack(ProcessLog *log, Slice text, ZSTD_EndDirective directive) {
    if (log->packer == NULL) {
        log->packer = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(log->packer, ZSTD_c_compressionLevel, PACKING_LEVEL);
        if (log->file.keep > 0 && (!log->file.is_light || slice_starts_with(text, LIGHT_SECTION))) {
            VECTOR_PUSH(&log->file.frames,
                        ((Frame){log->file.size + log->pending.size, log->file.position}));
        }
    }
    char bytes[64 * 1024];
    ZSTD_inBuffer in = {text.data, text.size, 0};
    for (size_t left = 1; directive == ZSTD_e_continue ? in.pos < in.size : left > 0;) {
        ZSTD_outBuffer out = {bytes, sizeof bytes, 0};
        left = ZSTD_compressStream2(log->packer, &out, &in, directive);
        if (ZSTD_isError(left)) {
            log->write_error = ENOMEM;
            break;
        }
        text_append(&log->pending, (Slice){bytes, out.pos});
    }
    log->file.position += text.size;
    if (directive == ZSTD_e_end) {
        ZSTD_freeCCtx(log->packer);
        log->packer = NULL;
    }
}

// To drop the middle of a log, a frame has to be unpacked. So under --keep a frame holds only a
// fraction of the limit.
static void pack_in_frames(ProcessLog *log, Slice text) {
    uint64_t most = log->file.keep / 4 < SMALLEST_FRAME  ? SMALLEST_FRAME
                    : log->file.keep / 4 > LARGEST_FRAME ? LARGEST_FRAME
                                                         : log->file.keep / 4;
    while (log->file.keep > 0 && text.size > 0) {
        uint64_t used =
            log->packer != NULL
                ? log->file.position - log->file.frames.items[log->file.frames.count - 1].position
                : 0;
        if (text.size < most - used) {
            break;
        }
        pack(log, (Slice){text.data, most - used}, ZSTD_e_end);
        text = slice_skip(text, most - used);
    }
    if (text.size > 0) {
        pack(log, text, ZSTD_e_continue);
    }
}

// A light log can be cut only where a section starts, so each section starts a frame.
static void pack_in_sections(ProcessLog *log, Slice text) {
    while (text.size > 0) {
        if (log->packer != NULL && slice_starts_with(text, LIGHT_SECTION)) {
            pack(log, (Slice){0}, ZSTD_e_end);
        }
        size_t size = boundaries_next_section(text, 1);
        pack(log, (Slice){text.data, size}, ZSTD_e_continue);
        text = slice_skip(text, size);
    }
}

static void add_text(ProcessLog *log, Slice text) {
    if (log->file.is_light) {
        pack_in_sections(log, text);
        return;
    }
    // A little more than the head is kept, in order to find the first call that starts after the
    // head.
    size_t room = (size_t)8 * HEAD_BYTES - log->file.head.size;
    if (log->file.keep > 0 && !log->file.has_gap) {
        text_append(&log->file.head, (Slice){text.data, text.size < room ? text.size : room});
    }
    pack_in_frames(log, text);
}

static void mark_loss(ProcessLog *log) {
    Text mark = {0};
    gap_mark_format(&mark, &log->file, log->unmarked, "which it could not save in time");
    add_text(log, text_slice(&mark));
    log->unmarked = 0;
    text_free(&mark);
}

void process_log_lose(ProcessLog *log, uint64_t bytes) {
    log->size += bytes;
    log->lost += bytes;
    log->unmarked += bytes;
}

void process_log_mark_end_as_missing(ProcessLog *log) {
    log->unmarked++;
}

void process_log_add(ProcessLog *log, Slice records) {
    size_t dropped = log->pending.size > MOST_PENDING ? records.size
                     : log->unmarked == 0             ? 0
                     : log->file.is_light             ? boundaries_next_section(records, 0)
                                                      : boundaries_round(records, 0, false).from;
    process_log_lose(log, dropped);
    records = slice_skip(records, dropped);
    if (records.size > 0 && log->unmarked > 0) {
        mark_loss(log);
    }
    log->size += records.size;
    add_text(log, records);
}

static void write_pending(ProcessLog *log) {
    if (log->pending.size == 0) {
        return;
    }
    int file =
        open(log->file.path, O_WRONLY | (log->file.size == 0 ? O_CREAT : 0) | O_CLOEXEC, 0666);
    if (file >= 0 && file_write_at(file, log->file.size, text_slice(&log->pending))) {
        log->file.size += log->pending.size;
        text_clear(&log->pending);
    } else {
        log->write_error = errno;
    }
    if (file >= 0) {
        close(file);
    }
}

void process_log_end_frame(ProcessLog *log) {
    if (log->packer != NULL) {
        pack(log, (Slice){0}, ZSTD_e_end);
    }
    write_pending(log);
    if (log->pending.size == 0) {
        text_free(&log->pending);
    }
}

static void drop_middle_above(ProcessLog *log, uint64_t most) {
    if (log->file.keep > 0 && log->file.frames.count > 0 &&
        log->file.position - log->file.frames.items[0].position >
            most + (log->file.has_gap ? 0 : HEAD_BYTES)) {
        process_log_end_frame(log);
        if (log->pending.size == 0 && !packed_file_drop_middle(&log->file)) {
            log->write_error = errno;
        }
    }
}

void process_log_flush(ProcessLog *log) {
    if (log->packer != NULL) {
        pack(log, (Slice){0}, ZSTD_e_flush);
    }
    write_pending(log);
}

// On a full disk, the hole that was punched since the flush has made room.
void process_log_trim(ProcessLog *log) {
    write_pending(log);
    drop_middle_above(log, 2 * log->file.keep);
}

void process_log_finish(ProcessLog *log) {
    if (log->unmarked > 0) {
        mark_loss(log);
    }
    process_log_end_frame(log);
    drop_middle_above(log, log->file.keep);
}

void process_log_free(ProcessLog *log) {
    ZSTD_freeCCtx(log->packer);
    text_free(&log->pending);
    text_free(&log->file.head);
    VECTOR_FREE(&log->file.frames);
}
