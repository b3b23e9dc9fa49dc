#include "model/job/job_files.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "parser/input/unpacked.h"

static void add_recording(Job *job, const char *path, const char *log_name) {
    for (size_t i = 0; i < job->recordings.count; i++) {
        if (strcmp(job->recordings.items[i].path, path) == 0) {
            return;
        }
    }
    Recording recording;
    Error error;
    if (recording_read(path, log_name, &job->arena, &recording, &error)) {
        VECTOR_PUSH(&job->recordings, recording);
    } else if (error.message[0] != '\0') {
        job_add_damage(job, path, 1, error.message);
    }
}

// If the user names a single log of a recording, recording.json is looked for in the same folder.
static void add_file(Job *job, const char *path, bool is_alone) {
    const char *name = basename(path);
    if (strcmp(name, RECORDING_NAME) == 0) {
        add_recording(job, path, NULL);
        return;
    }
    if (is_alone || !unpacked_is_sequel(path)) {
        VECTOR_PUSH(&job->files, path);
    }
    if (is_alone && slice_ends_with(slice_of(name), PACKED_SUFFIX)) {
        add_recording(
            job, arena_printf(&job->arena, "%.*s" RECORDING_NAME, (int)(name - path), path), name);
    }
}

static bool explain_no_files(Job *job, const char *path, Error *error) {
    if (job->recordings.count == 0) {
        return FAIL(error, "%s holds no log", path);
    }
    const Recording *recording = &job->recordings.items[job->recordings.count - 1];
    const char *ending = recording_ending(recording, &job->arena);
    if (strcmp(basename(path), RECORDING_NAME) == 0) {
        return FAIL(error, "%s only describes a recording; name its folder", path);
    }
    return FAIL(error,
                "%s holds a recording of %s%s%s, but no log: no process of it has reached cuDNN",
                path, recording->program, ending != NULL ? ", which ended with " : "",
                ending != NULL ? ending : "");
}

static bool add_folder(Job *job, const char *folder, Error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0) {
        return FAIL(error, "cannot list %s: %s", folder, strerror(errno));
    }
    size_t before = job->files.count;
    Slice prefix = slice_without_suffix(slice_of(folder), "/");
    for (int i = 0; i < count; i++) {
        const char *path =
            arena_printf(&job->arena, "%.*s/%s", SLICE_ARGS(prefix), entries[i]->d_name);
        struct stat status;
        if (entries[i]->d_name[0] != '.' && stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
            add_file(job, path, false);
        }
        free(entries[i]);
    }
    free(entries);
    return job->files.count > before ||
           (job->recordings.count > 0 ? explain_no_files(job, folder, error)
                                      : FAIL(error, "the folder %s holds no files", folder));
}

bool job_list_files(Job *job, const char *const *paths, size_t path_count, Error *error) {
    for (size_t i = 0; i < path_count; i++) {
        struct stat status = {0};
        if (strcmp(paths[i], "-") != 0 && stat(paths[i], &status) != 0) {
            return FAIL(error, "cannot open %s: %s", paths[i], strerror(errno));
        }
        if (!S_ISDIR(status.st_mode)) {
            add_file(job, arena_copy(&job->arena, slice_of(paths[i])), path_count == 1);
        } else if (!add_folder(job, paths[i], error)) {
            return false;
        }
    }
    return job->files.count > 0 || explain_no_files(job, paths[0], error);
}
