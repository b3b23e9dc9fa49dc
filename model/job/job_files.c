#include "model/job/job_files.h"

#include "base/files.h"
#include "parser/input/unpacked.h"

enum { LARGEST_RECORDING = 16 * 1024 * 1024 };

Stream *job_open_beside(Job *job, const char *log, const char *name, Error *error) {
    return listing_open_beside(&job->listing, log, name, error);
}

// With a `log_name`, the recording counts only if that log belongs to it.
static void add_recording(Job *job, const char *path, Stream *bytes, const char *log_name) {
    for (size_t i = 0; i < job->recordings.count; i++) {
        if (strcmp(job->recordings.items[i].path, path) == 0) {
            return;
        }
    }
    Recording recording;
    Error error;
    Text text = {0};
    if (!stream_read_whole(bytes, LARGEST_RECORDING, &text)) {
        error_format(&error, "this file cannot be read: %s", stream_problem(bytes));
    } else if (recording_read(path, text_slice(&text), log_name, &job->arena, &recording, &error)) {
        VECTOR_PUSH(&job->recordings, recording);
    }
    if (log_name == NULL && error.message[0] != '\0') {
        job_add_damage(job, path, 1, error.message);
    }
    text_free(&text);
}

static bool is_recording(const char *path) {
    return strcmp(basename(path), RECORDING_NAME) == 0;
}

// A recording also holds these files, which are no logs.
static bool accompanies_logs(const char *path) {
    return is_recording(path) || slice_ends_with(slice_of(path), ".safetensors");
}

static bool on_file(void *job, const char *path, Stream *bytes) {
    if (is_recording(path)) {
        add_recording(job, path, bytes, NULL);
    }
    return !accompanies_logs(path);
}

static void on_skipped(void *context, const char *path, const char *reason, bool may_hold_logs) {
    Job *job = context;
    if (may_hold_logs) {
        job_add_damage(job, path, 1, reason);
        job_note_unread(job, path, reason);
    } else {
        job_note_skipped(job, path, reason);
    }
}

// If the user names a single log of a recording, recording.json is looked for in the same folder.
static void add_recording_beside(Job *job, const char *log) {
    Stream *bytes = job_open_beside(job, log, RECORDING_NAME, &(Error){""});
    if (bytes != NULL) {
        const char *path =
            arena_printf(&job->arena, "%.*s" RECORDING_NAME, (int)file_folder(log).size, log);
        add_recording(job, path, bytes, basename(log));
        stream_close(bytes);
    }
}

static bool explain_no_files(Job *job, const char *path, Error *error) {
    if (job->damage.count > 0) {
        const Damage *damage = &job->damage.items[job->damage.count - 1];
        return FAIL(error, "%s holds no log that can be read; %s: %s", path, damage->file,
                    damage->message);
    }
    if (job->recordings.count == 0 && job->skipped.count > 0) {
        const SkippedFile *skipped = &job->skipped.items[job->skipped.count - 1];
        return FAIL(error, "%s holds no log; %s was skipped: %s", path, skipped->file,
                    skipped->reason);
    }
    if (job->recordings.count == 0) {
        return FAIL(error, "%s holds no %s", path, accompanies_logs(path) ? "log" : "files");
    }
    if (is_recording(path)) {
        return FAIL(error, "%s only describes a recording; name its folder", path);
    }
    const Recording *recording = &job->recordings.items[job->recordings.count - 1];
    const char *ending = recording_ending(recording, &job->arena);
    return FAIL(error,
                "%s holds a recording of %s%s%s, but no log: no process of it has reached cuDNN",
                path, recording->program, ending != NULL ? ", which ended with " : "",
                ending != NULL ? ending : "");
}

bool job_list_files(Job *job, const char *const *paths, size_t path_count, Error *error) {
    const InputList *logs = &job->listing.logs;
    for (size_t i = 0; i < path_count; i++) {
        size_t before = logs->count;
        if (!listing_add(&job->listing, paths[i], (ListingVisitor){job, on_file, on_skipped},
                         error)) {
            return false;
        }
        if (logs->count == before && !accompanies_logs(paths[i])) {
            return explain_no_files(job, paths[i], error);
        }
    }
    listing_finish(&job->listing);
    for (size_t i = 0; i < logs->count; i++) {
        VECTOR_PUSH(&job->files, logs->items[i]->path);
    }
    if (path_count == 1 && slice_ends_with(slice_of(paths[0]), PACKED_SUFFIX)) {
        add_recording_beside(job, paths[0]);
    }
    return job->files.count > 0 || explain_no_files(job, paths[0], error);
}
