#include "record/follower.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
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

void follower_start(Follower *follower, const char *folder, uint64_t keep) {
    *follower =
        (Follower){.keep = keep, can_punch_in(folder), inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    follower->folder = arena_copy(&follower->arena, slice_of(folder));
    if (follower->watch >= 0 && inotify_add_watch(follower->watch, folder, IN_CREATE) < 0) {
        close(follower->watch);
        follower->watch = -1;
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

static RecordedProcess *process_of(Follower *follower, const FollowedFile *file, uint64_t id) {
    RecordedProcess *process = map_get(&follower->by_id, id);
    if (process == NULL) {
        process = ARENA_NEW(&follower->arena, RecordedProcess, 1);
        process->id = id;
        process->log.file.path = arena_printf(
            &follower->arena, "%s/" PACKED_PREFIX "%" PRIu64 PACKED_SUFFIX, follower->folder, id);
        process->log.file.keep = follower->keep;
        map_put(&follower->by_id, id, process);
        VECTOR_PUSH(&follower->processes, process);
        follower->has_news = true;
    }
    if (process->source != file->path) {
        process->source = file->path;
        process->is_visible = process_holds_file(id, file->path);
        look_at_libraries(follower, process);
    }
    return process;
}

// Renames a new file, so that a process which opens the first name again cannot truncate it.
static void adopt(Follower *follower, const char *name) {
    Slice rest = slice_of(name);
    uint64_t id = 0;
    if (!slice_take(&rest, NEW_FILE_PREFIX) || !slice_take_unsigned(&rest, &id)) {
        return;
    }
    Text old = {0};
    text_printf(&old, "%s/%s", follower->folder, name);
    FollowedFile *file = ARENA_NEW(&follower->arena, FollowedFile, 1);
    file->path = arena_printf(&follower->arena, "%s/" UNPACKED_PREFIX "%" PRIu64 "-%04zu.log",
                              follower->folder, id, follower->files.count + 1);
    file->last_growth = clock_seconds();
    if (rename(old.data, file->path) == 0) {
        file->latest = process_of(follower, file, id);
        VECTOR_PUSH(&follower->files, file);
    }
    text_free(&old);
}

static void find_new_files(Follower *follower) {
    char events[4096];
    bool is_due = clock_seconds() >= follower->next_search;
    while (follower->watch >= 0 && read(follower->watch, events, sizeof events) > 0) {
        is_due = true;
    }
    if (!is_due) {
        return;
    }
    follower->next_search = clock_seconds() + (follower->watch >= 0 ? 1 : 0.02);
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

static void flush_logs(Follower *follower) {
    for (size_t i = 0; i < follower->processes.count; i++) {
        RecordedProcess *process = follower->processes.items[i];
        if (process->has_new_records) {
            uint64_t left_out = process->log.file.left_out;
            process_log_flush(&process->log);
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
    if (follower->keep > 0 && before > 0 && size - before > follower->keep + LONGEST_BACKLOG) {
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
        file->packed +=
            share_out(follower, file, (Slice){follower->buffer, got > 0 ? (size_t)got : 0},
                      is_last && file->seen >= size);
    }
    // On a full disk, the space that this frees is needed to write the packed text.
    flush_logs(follower);
    if (file->packed > before) {
        punch(opened, before, file->packed);
    }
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

static uint64_t size_of_file(Follower *follower, const FollowedFile *file) {
    struct stat status;
    bool exists = stat(file->path, &status) == 0;
    follower->files_vanished |= !exists;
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
    follower->next_search = 0;
    find_new_files(follower);
    for (size_t i = 0; i < follower->files.count; i++) {
        FollowedFile *file = follower->files.items[i];
        bool stays = processes_write_to(file->path);
        uint64_t size = size_of_file(follower, file);
        file->seen = file->packed;
        while (!stays && pack_file(follower, file, size, true)) {
        }
        stays = stays || file->packed < size;
        staying += stays;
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
    VECTOR_FREE(&follower->files);
    if (follower->folder != NULL && follower->watch >= 0) {
        close(follower->watch);
    }
    map_free(&follower->by_id);
    free(follower->buffer);
    arena_free(&follower->arena);
}
