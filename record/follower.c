#include "record/follower.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "parser/archive.h"
#include "record/boundaries.h"

enum { READ_SIZE = 2 * 1024 * 1024, READS_IN_A_POLL = 8 };
// Under --keep, a file that runs further ahead than this and the limit is not caught up with.
enum { LONGEST_BACKLOG = 512 * 1024 * 1024 };
static const double IDLE_SECONDS = 2;

static bool punch(int file, uint64_t start, uint64_t end) {
    // From the start of a block, or one that is punched in two steps would never be given back.
    start -= start % ((uint64_t)1024 * 1024);
    return fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                     (off_t)(end - start)) == 0;
}

bool follower_can_punch(const char *folder) {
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

// Libraries load on first use, so a young process is looked at often.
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
        process->log.path =
            arena_printf(&follower->arena, "%s/cudnn-%" PRIu64 ".log.zst", follower->folder, id);
        process->log.keep = follower->keep;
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

// Under another name, a file is safe from a process that opens the first name again.
static void adopt(Follower *follower, const char *name) {
    Slice rest = slice_of(name);
    uint64_t id = 0;
    if (!slice_take(&rest, NEW_FILE_PREFIX) || !slice_take_unsigned(&rest, &id)) {
        return;
    }
    Text old = {0};
    text_printf(&old, "%s/%s", follower->folder, name);
    FollowedFile file = {arena_printf(&follower->arena, "%s/" UNPACKED_PREFIX "%" PRIu64 "-%zu.log",
                                      follower->folder, id, follower->files.count + 1),
                         .last_growth = clock_seconds()};
    if (rename(old.data, file.path) == 0) {
        file.latest = process_of(follower, &file, id);
        VECTOR_PUSH(&follower->files, file);
    }
    text_free(&old);
}

void follower_find_new_files(Follower *follower) {
    struct dirent **entries = NULL;
    int count = scandir(follower->folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        adopt(follower, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static void hand_on(RecordedProcess *process, Slice records) {
    if (records.size > 0) {
        process_log_add(&process->log, records);
        process->has_new_records = true;
    }
}

// A forked child writes into its parent's file. Gives how much was taken.
static size_t share_out(Follower *follower, FollowedFile *file, Slice text, bool take_all) {
    Slice rest = text;
    const char *run = text.data;
    uint64_t id = file->latest->id;
    for (const char *start = rest.data; boundaries_take_records(&rest, &id); start = rest.data) {
        if (id != file->latest->id) {
            hand_on(file->latest, slice_between(run, start));
            run = start;
            file->latest = process_of(follower, file, id);
        }
    }
    const char *end = take_all || rest.size == READ_SIZE ? slice_end(text) : rest.data;
    hand_on(file->latest, slice_between(run, end));
    return (size_t)(end - text.data);
}

// False if a log is waiting for room.
static bool flush_logs(Follower *follower) {
    bool all_written = true;
    for (size_t i = 0; i < follower->processes.count; i++) {
        RecordedProcess *process = follower->processes.items[i];
        if (process->has_new_records) {
            process_log_flush(&process->log);
            look_at_libraries(follower, process);
            process->last_record = clock_seconds();
            process->has_new_records = false;
        }
        all_written &= process->log.pending.size == 0;
    }
    return all_written;
}

static void pack_some(Follower *follower, FollowedFile *file, int opened, uint64_t size,
                      bool is_last) {
    uint64_t before = file->packed;
    if (follower->keep > 0 && size - before > follower->keep + LONGEST_BACKLOG) {
        file->packed = size - follower->keep;
        process_log_lose(&file->latest->log, file->packed - before);
    }
    if (follower->buffer == NULL) {
        follower->buffer = memory_resize(NULL, READ_SIZE, 1);
    }
    for (int i = 0; i < READS_IN_A_POLL && file->seen < size; i++) {
        ssize_t got = pread(opened, follower->buffer, READ_SIZE, (off_t)file->packed);
        file->seen = got > 0 ? file->packed + (uint64_t)got : size;
        file->packed +=
            share_out(follower, file, (Slice){follower->buffer, got > 0 ? (size_t)got : 0},
                      is_last && file->seen >= size);
    }
    // On a full disk, the room that this gives back is what the packed text needs.
    flush_logs(follower);
    if (file->packed > before) {
        punch(opened, before, file->packed);
    }
}

// Stops at `end`, or with 0 at the file's present size. True if more is waiting.
static bool poll_file(Follower *follower, FollowedFile *file, uint64_t end) {
    struct stat status;
    uint64_t size = end > 0 ? end : stat(file->path, &status) == 0 ? (uint64_t)status.st_size : 0;
    int opened = size > file->seen ? open(file->path, O_RDWR | O_CLOEXEC) : -1;
    if (opened < 0) {
        return false;
    }
    pack_some(follower, file, opened, size, end > 0);
    close(opened);
    file->last_growth = clock_seconds();
    return file->seen < size;
}

bool follower_poll(Follower *follower) {
    bool is_behind = false;
    double now = clock_seconds();
    for (size_t i = 0; i < follower->files.count; i++) {
        FollowedFile *file = &follower->files.items[i];
        if (now >= file->next_poll) {
            is_behind |= poll_file(follower, file, 0);
            file->next_poll = now - file->last_growth > IDLE_SECONDS ? now + IDLE_SECONDS / 4 : 0;
        }
    }
    for (size_t i = 0; i < follower->processes.count; i++) {
        RecordedProcess *process = follower->processes.items[i];
        if (now - process->last_record > IDLE_SECONDS) {
            process_log_rest(&process->log);
        } else {
            look_at_libraries(follower, process);
        }
    }
    return is_behind;
}

static bool is_still_written(const Follower *follower, const FollowedFile *file) {
    for (size_t i = 0; i < follower->processes.count; i++) {
        const RecordedProcess *process = follower->processes.items[i];
        if (process->source == file->path && process_holds_file(process->id, file->path)) {
            return true;
        }
    }
    return false;
}

size_t follower_finish(Follower *follower) {
    size_t staying = 0;
    follower_find_new_files(follower);
    for (size_t i = 0; i < follower->files.count; i++) {
        FollowedFile *file = &follower->files.items[i];
        struct stat status = {0};
        bool stays = is_still_written(follower, file);
        stat(file->path, &status);
        file->seen = file->packed;
        while (!stays && poll_file(follower, file, (uint64_t)status.st_size)) {
        }
        stays =
            stays || file->packed < (uint64_t)status.st_size || is_still_written(follower, file);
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
    map_free(&follower->by_id);
    free(follower->buffer);
    arena_free(&follower->arena);
}
