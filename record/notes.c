#include "record/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "model/job/recording.h"

static void add_process(cJSON *object, const RecordedProcess *process) {
    const ProcessLog *log = &process->log;
    json_add_count(object, "process", process->id);
    json_add_text(object, "file", basename(log->file.path));
    json_add_count(object, "bytes", log->size);
    json_add_count(object, "bytes_left_out", log->file.left_out);
    json_add_count(object, "bytes_lost", log->lost);
    cJSON *libraries = json_add_array(object, "libraries");
    for (size_t i = 0; i < process->libraries.count; i++) {
        json_add_text(libraries, NULL, process->libraries.items[i]);
    }
}

static cJSON *notes_of(const RecordOptions *options, const Program *program, const Driver *driver,
                       const Follower *follower) {
    cJSON *notes = cJSON_CreateObject();
    json_add_count(notes, "format",
                   options->mode == RECORD_FULL ? FULL_RECORDING_FORMAT : RECORDING_FORMAT);
    json_add_text(notes, "mode", record_mode_name(options->mode));
    json_add_text(notes, "program", basename(options->command[0]));
    json_add_count_if(notes, "exit_status", program->ended && WIFEXITED(program->status),
                      (uint64_t)WEXITSTATUS(program->status));
    json_add_count_if(notes, "signal", program->ended && WIFSIGNALED(program->status),
                      (uint64_t)WTERMSIG(program->status));
    json_add_count_if(notes, "keep", follower->keep > 0, follower->keep);
    json_add_text(notes, "driver", driver->version[0] != '\0' ? driver->version : NULL);
    cJSON_AddBoolToObject(notes, "disk_was_full", follower->disk_was_full);
    cJSON *remarks = json_add_array(notes, "remarks");
    for (size_t i = 0; i < follower->remarks.count; i++) {
        json_add_text(remarks, NULL, follower->remarks.items[i]);
    }
    cJSON *gpus = json_add_array(notes, "gpus");
    for (const Device *gpu = driver->gpus; gpu < driver->gpus + driver->gpu_count; gpu++) {
        cJSON *object = json_add_object(gpus, NULL);
        json_add_text(object, "name", gpu->name);
        json_add_count(object, "capability", (uint64_t)gpu->capability);
        json_add_count(object, "multiprocessors", (uint64_t)gpu->multiprocessors);
        json_add_count(object, "memory", gpu->memory);
        json_add_count(object, "cuda", (uint64_t)gpu->driver);
    }
    cJSON *processes = json_add_array(notes, "processes");
    for (size_t i = 0; i < follower->processes.count; i++) {
        add_process(json_add_object(processes, NULL), follower->processes.items[i]);
    }
    return notes;
}

bool notes_write(const RecordOptions *options, const Program *program, const Driver *driver,
                 const Follower *follower) {
    Arena arena = {0};
    const char *path = arena_printf(&arena, "%s/" RECORDING_NAME, follower->folder);
    const char *partial = arena_printf(&arena, "%s/." RECORDING_NAME, follower->folder);
    cJSON *notes = notes_of(options, program, driver, follower);
    char *text = cJSON_Print(notes);
    int file = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool written = file >= 0 &&
                   file_write_at(file, 0, slice_of(arena_printf(&arena, "%s\n", text))) &&
                   rename(partial, path) == 0;
    int cause = errno;
    if (file >= 0) {
        close(file);
        unlink(partial);
    }
    cJSON_free(text);
    cJSON_Delete(notes);
    arena_free(&arena);
    errno = cause;
    return written;
}
