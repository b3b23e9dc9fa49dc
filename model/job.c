#include "model/job.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "model/not_a_log.h"
#include "model/reading.h"

void job_add_damage(Job *job, const char *file, uint64_t line, const char *message) {
    if (job->damage.count == MOST_DAMAGE) {
        job->unkept_damage++;
        return;
    }
    Damage damage = {file, line, arena_copy(&job->arena, slice_of(message))};
    VECTOR_PUSH(&job->damage, damage);
    // A torn record is known to be so only after the damage that tore it.
    Damage *at = &job->damage.items[job->damage.count - 1];
    for (; at > job->damage.items && at[-1].file == file && at[-1].line > line; at--) {
        at[0] = at[-1];
    }
    *at = damage;
}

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

// A log that is named alone still has its recording beside it.
static void add_file(Job *job, const char *path, bool is_alone) {
    const char *name = basename(path);
    if (strcmp(name, RECORDING_NAME) == 0) {
        add_recording(job, path, NULL);
        return;
    }
    VECTOR_PUSH(&job->files, path);
    if (is_alone && slice_ends_with(slice_of(name), ".log.zst")) {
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

static bool list_files(Job *job, const char *const *paths, size_t path_count, Error *error) {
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

static bool explain_no_calls(const Job *job, const char *path, const char *what_else,
                             Error *error) {
    const char *name = strcmp(path, "-") == 0 ? "the standard input" : path;
    const Damage *damage = job->damage.count > 0 ? &job->damage.items[job->damage.count - 1] : NULL;
    if (job->files.count == 1 && damage != NULL) {
        error_format(error, "%s holds no whole cuDNN record; line %llu: %s", name,
                     (unsigned long long)damage->line, damage->message);
    } else if (job->files.count == 1 && what_else != NULL) {
        error_format(error, "%s %s", name, what_else);
    } else {
        error_format(error, "%s holds no cuDNN record (\"I! CuDNN (v...) function ... called:\")",
                     job->files.count == 1 ? name : "what was given");
    }
    return FAIL(error, "%s\nTo get a log, %s", error->message, HOW_TO_LOG);
}

bool job_read(Job *job, const char *const *paths, size_t path_count, Selection *selection,
              JobVisitor visitor, Error *error) {
    if (!list_files(job, paths, path_count, error)) {
        return false;
    }
    Reading reading = {.job = job, .selection = selection, .visitor = visitor};
    bool has_calls = false;
    for (size_t i = 0; i < job->files.count && !reading.stopped; i++) {
        const char *file = job->files.items[i];
        Source *source = source_open(file, error);
        if (source == NULL) {
            return false;
        }
        if (reading_run(&reading, file, source)) {
            has_calls = true;
        } else if (job->files.count > 1) {
            error_format(error, "this file %s",
                         reading.what_else != NULL ? reading.what_else : "holds no cuDNN record");
            job_add_damage(job, file, 1, error->message);
        }
    }
    failures_finish(&job->failures);
    const Call *kept = NULL;
    while (!reading.stopped && (kept = selection_take_kept(selection)) != NULL) {
        reading.stopped = !visitor.on_call(visitor.context, kept);
    }
    return has_calls || explain_no_calls(job, paths[0], reading.what_else, error);
}

void job_read_bytes(Job *job, const char *file, Slice bytes, JobVisitor visitor) {
    reading_run(&(Reading){.job = job, .visitor = visitor, .is_small = true}, file,
                source_of_bytes(bytes));
    failures_finish(&job->failures);
}

void job_free(Job *job) {
    VECTOR_FREE(&job->files);
    VECTOR_FREE(&job->recordings);
    VECTOR_FREE(&job->damage);
    environment_free(&job->environment);
    failures_free(&job->failures);
    function_names_free(&job->names);
    catalog_free(&job->catalog);
    arena_free(&job->arena);
}
