#include "record/follower.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/light_format.h"
#include "parser/input/unpacked.h"
#include "record/boundaries.h"

enum { READ_SIZE = 2 * 1024 * 1024, READS_IN_A_POLL = 8 };
// Under --keep, the follower skips ahead if a file has more unread bytes than this plus the limit.
enum { LONGEST_BACKLOG = 512 * 1024 * 1024 };
// A Zstandard compressor takes about a megabyte. Processes past this number get one only while
// their text is being packed.
enum { MOST_PACKERS = 64 };
static const double IDLE_SECONDS = 2;

static bool punch(int file, uint64_t start, uint64_t end) {
    // The hole starts on a block boundary: a block that is punched in two parts is never freed.
    start -= start % ((uint64_t)1024 * 1024);
    return fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                     (off_t)(end - start)) == 0;
}

static bool can_punch_in(const char *folder) {
    Text path = {0};
    text_printf(&path, "%s/.probe-XXXXXX", folder);
    int file = mkstemp(path.data);
    bool can = file >= 0 && ftruncate(file, 4096) == 0 && punch(file, 0, 4096);
    if (file >= 0) {
        close(file);
        unlink(path.data);
    }
    text_free(&path);
    return can;
}

void follower_start(Follower *follower, const char *folder, const RecordOptions *options) {
    *follower =
        (Follower){.keep = options->keep, options->mode != RECORD_FULL, can_punch_in(folder)};
    follower->folder = arena_copy(&follower->arena, slice_of(folder));
    new_files_open(&follower->new_files, follower->folder);
    if (follower->is_light) {
        held_table_open(&follower->held);
    }
}

static void add_remark(Follower *follower, Slice remark) {
    enum { MOST_REMARKS = 32 };
    for (size_t i = 0; i < follower->remarks.count; i++) {
        if (slice_is(remark, follower->remarks.items[i])) {
            return;
        }
    }
    if (follower->remarks.count < MOST_REMARKS) {
        VECTOR_PUSH(&follower->remarks, arena_copy(&follower->arena, remark));
        follower->has_news = true;
    }
}

// Libraries load on first use, so the list is read often at first, and later once a second.
static void look_at_libraries(Follower *follower, RecordedProcess *process) {
    if (process->is_visible && clock_seconds() >= process->next_look) {
        follower->has_news |=
            process_add_libraries(process->id, &process->libraries, &follower->arena);
        process->look_interval =
            process->look_interval < 1 ? process->look_interval * 1.5 + 0.01 : 1;
        process->next_look = clock_seconds() + process->look_interval;
    }
}

static RecordedProcess *add_process(Follower *follower, uint64_t id) {
    enum { ABOVE_EVERY_ID = 10000000 };
    RecordedProcess *process = ARENA_NEW(&follower->arena, RecordedProcess, 1);
    process->id = process->number = id;
    while (map_get(&follower->by_number, process->number) != NULL) {
        process->number += ABOVE_EVERY_ID;
    }
    process->log.file =
        (PackedFile){arena_printf(&follower->arena, "%s/" PACKED_PREFIX "%" PRIu64 PACKED_SUFFIX,
                                  follower->folder, process->number),
                     follower->keep, .is_light = follower->is_light};
    map_put(&follower->by_number, process->number, process);
    VECTOR_PUSH(&follower->processes, process);
    follower->has_news = true;
    return process;
}

// A process that runs another program gets a second file, and its log goes on. But processes in
// separate PID namespaces can have the same id at the same time. A light log always stands alone.
static RecordedProcess *process_of(Follower *follower, FollowedFile *file, uint64_t id) {
    RecordedProcess *process = map_get(&file->processes, id);
    if (process != NULL) {
        return process;
    }
    bool is_visible = process_holds_file(id, file->path);
    process = map_get(&follower->by_number, id);
    if (process == NULL || follower->is_light ||
        (!(is_visible && process->is_visible) && processes_write_to(process->source))) {
        process = add_process(follower, id);
    }
    process->source = file->path;
    process->is_visible = is_visible;
    look_at_libraries(follower, process);
    map_put(&file->processes, id, process);
    return process;
}

static void adopt(Follower *follower, const char *name) {
    Slice rest = slice_of(name);
    uint64_t id = 0;
    if (!slice_take(&rest, RENAMED_PREFIX) || !slice_take_unsigned(&rest, &id)) {
        return;
    }
    FollowedFile *file = ARENA_NEW(&follower->arena, FollowedFile, 1);
    file->path = arena_printf(&follower->arena, "%s/%s", follower->folder, name);
    file->last_growth = clock_seconds();
    file->latest = process_of(follower, file, id);
    const char *path =
        arena_printf(&follower->arena, "%s/" UNPACKED_PREFIX "%" PRIu64 "-%04zu.log",
                     follower->folder, file->latest->number, follower->files.count + 1);
    if (rename(file->path, path) == 0) {
        file->latest->source = file->path = path;
    }
    VECTOR_PUSH(&follower->files, file);
    if (!follower->is_light && !file->latest->is_visible && namespaces_share_file(file->path)) {
        add_remark(follower, slice_of("processes in separate PID namespaces opened the same log in "
                                      "the same instant, so records of theirs are missing; --light "
                                      "does not have that limit"));
    }
}

static void find_new_files(Follower *follower) {
    eventfd_t renamed = 0;
    if (eventfd_read(follower->new_files.renamed, &renamed) != 0) {
        return;
    }
    struct dirent **entries = NULL;
    int count = scandir(follower->folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        adopt(follower, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static void hand_on(Follower *follower, RecordedProcess *process, Slice records) {
    if (records.size == 0) {
        return;
    }
    bool has_packer = process->log.packer != NULL;
    process_log_add(&process->log, records);
    process->has_new_records = true;
    if (!has_packer && ++follower->packers > MOST_PACKERS) {
        process_log_end_frame(&process->log);
    }
}

// Hands each record to the process that its trailer names, since a forked child writes into its
// parent's file. Gives the number of bytes that were handed on.
static size_t share_out(Follower *follower, FollowedFile *file, Slice text, bool take_all) {
    Slice rest = text;
    const char *run = text.data;
    uint64_t id = file->latest->id;
    for (const char *start = rest.data; boundaries_take_records(&rest, &id); start = rest.data) {
        if (id != file->latest->id) {
            hand_on(follower, file->latest, slice_between(run, start));
            run = start;
            file->latest = process_of(follower, file, id);
        }
    }
    const char *end = take_all || rest.size == READ_SIZE ? slice_end(text) : rest.data;
    hand_on(follower, file->latest, slice_between(run, end));
    return (size_t)(end - text.data);
}

// Gives the number of bytes that were handed on.
static size_t hand_on_lines(Follower *follower, FollowedFile *file, Slice text, bool take_all) {
    size_t size = text.size;
    const char *last_end = memrchr(text.data, '\n', text.size);
    text = slice_between(text.data, last_end != NULL ? last_end + 1 : text.data);
    Slice rest = text;
    for (Slice line; slice_take_line(&rest, &line);) {
        if (line.size > 2 && line.data[0] == LIGHT_MESSAGE) {
            add_remark(follower, slice_skip(line, 2));
        }
    }
    hand_on(follower, file->latest, text);
    if (take_all || (text.size == 0 && size == READ_SIZE)) {
        process_log_lose(&file->latest->log, size - text.size);
        return size;
    }
    return text.size;
}

// Until the hole is punched, the text is on the disk twice. So nothing slow comes before that.
static void flush_and_punch(Follower *follower, int opened, uint64_t start, uint64_t end) {
    for (size_t i = 0; i < follower->processes.count; i++) {
        if (follower->processes.items[i]->has_new_records) {
            process_log_flush(&follower->processes.items[i]->log);
        }
    }
    if (end > start) {
        punch(opened, start, end);
    }
    for (size_t i = 0; i < follower->processes.count; i++) {
        RecordedProcess *process = follower->processes.items[i];
        if (process->has_new_records) {
            uint64_t left_out = process->log.file.left_out;
            process_log_trim(&process->log);
            follower->has_news |= process->log.file.left_out != left_out;
            look_at_libraries(follower, process);
            process->last_record = clock_seconds();
            process->has_new_records = false;
        }
    }
}

static void pack_some(Follower *follower, FollowedFile *file, int opened, uint64_t size,
                      bool is_last) {
    uint64_t before = file->packed;
    if (follower->keep > 0 && !follower->is_light && before > 0 &&
        size - before > follower->keep + LONGEST_BACKLOG) {
        file->packed = size - follower->keep;
        process_log_lose(&file->latest->log, file->packed - before);
    }
    if (follower->buffer == NULL) {
        follower->buffer = memory_resize(NULL, READ_SIZE, 1);
    }
    for (int i = 0; i < READS_IN_A_POLL && file->seen < size; i++) {
        find_new_files(follower);
        ssize_t got = pread(opened, follower->buffer, READ_SIZE, (off_t)file->packed);
        file->seen = got > 0 ? file->packed + (uint64_t)got : size;
        file->packed += (follower->is_light ? hand_on_lines : share_out)(
            follower, file, (Slice){follower->buffer, got > 0 ? (size_t)got : 0},
            is_last && file->seen >= size);
    }
    flush_and_punch(follower, opened, before, file->packed);
}

// Packs some of the file's first `size` bytes. Returns true if more of them are waiting.
static bool pack_file(Follower *follower, FollowedFile *file, uint64_t size, bool is_last) {
    int opened = size > file->seen ? open(file->path, O_RDWR | O_CLOEXEC) : -1;
    if (opened < 0) {
        return false;
    }
    pack_some(follower, file, opened, size, is_last);
    close(opened);
    file->last_growth = clock_seconds();
    return file->seen < size;
}

// The library sets the sticky bit of its file when it has to give up.
static uint64_t size_of_file(Follower *follower, FollowedFile *file) {
    struct stat status;
    bool exists = stat(file->path, &status) == 0;
    follower->files_vanished |= !exists;
    file->has_stopped = exists && follower->is_light && (status.st_mode & S_ISVTX) != 0;
    return exists ? (uint64_t)status.st_size : 0;
}

// Returns true if more is waiting. Without holes, packing early would only take more of the disk.
static bool poll_file(Follower *follower, FollowedFile *file) {
    uint64_t size = size_of_file(follower, file);
    if (follower->can_punch) {
        return pack_file(follower, file, size, false);
    }
    file->latest->last_record = size > file->seen ? clock_seconds() : file->latest->last_record;
    file->seen = size;
    return false;
}

// cuDNN does not report that it cannot write its log, so the recorder has to notice it.
static void look_at_disk(Follower *follower) {
    enum { FEWEST_BLOCKS = 4 };
    struct statvfs disk;
    if (!follower->disk_was_full && statvfs(follower->folder, &disk) == 0 && disk.f_blocks > 0 &&
        disk.f_bavail < FEWEST_BLOCKS) {
        follower->disk_was_full = follower->has_news = true;
    }
}

bool follower_poll(Follower *follower) {
    look_at_disk(follower);
    find_new_files(follower);
    bool is_behind = false;
    double now = clock_seconds();
    for (size_t i = 0; i < follower->files.count; i++) {
        FollowedFile *file = follower->files.items[i];
        if (now >= file->next_poll) {
            is_behind |= poll_file(follower, file);
            file->next_poll = now - file->last_growth > IDLE_SECONDS ? now + IDLE_SECONDS / 4 : 0;
        }
    }
    follower->packers = 0;
    for (size_t i = 0; i < follower->processes.count; i++) {
        RecordedProcess *process = follower->processes.items[i];
        follower->packers += process->log.packer != NULL;
        if (now - process->last_record > IDLE_SECONDS) {
            process_log_end_frame(&process->log);
        } else {
            look_at_libraries(follower, process);
        }
    }
    return is_behind;
}

size_t follower_finish(Follower *follower) {
    size_t staying = 0;
    new_files_finish(&follower->new_files);
    find_new_files(follower);
    for (size_t i = 0; i < follower->files.count; i++) {
        FollowedFile *file = follower->files.items[i];
        bool stays = processes_write_to(file->path);
        bool is_whole = stays || held_table_complete_log(&follower->held, file->path);
        uint64_t size = size_of_file(follower, file);
        file->seen = file->packed;
        while (!stays && pack_file(follower, file, size, true)) {
        }
        stays = stays || file->packed < size;
        staying += stays;
        if (file->has_stopped || !is_whole) {
            process_log_mark_end_as_missing(&file->latest->log);
            add_remark(follower, slice_of("a process could not go on writing its log, so its later "
                                          "calls are missing"));
        }
        if (!stays) {
            unlink(file->path);
        }
    }
    for (size_t i = 0; i < follower->processes.count; i++) {
        process_log_finish(&follower->processes.items[i]->log);
    }
    return staying;
}

void follower_free(Follower *follower) {
    for (size_t i = 0; i < follower->processes.count; i++) {
        process_log_free(&follower->processes.items[i]->log);
        VECTOR_FREE(&follower->processes.items[i]->libraries);
    }
    VECTOR_FREE(&follower->processes);
    for (size_t i = 0; i < follower->files.count; i++) {
        map_free(&follower->files.items[i]->processes);
    }
    VECTOR_FREE(&follower->files);
    VECTOR_FREE(&follower->remarks);
    if (follower->folder != NULL) {
        new_files_close(&follower->new_files);
    }
    held_table_close(&follower->held);
    map_free(&follower->by_number);
    free(follower->buffer);
    arena_free(&follower->arena);
}
