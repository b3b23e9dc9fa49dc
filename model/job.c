#include "model/job.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "model/assembler.h"
#include "parser/scanner.h"

typedef struct {
    Job *job;
    Selection *selection; // NULL for everything
    JobVisitor visitor;
    const char *file;
    Assembler *assembler;
    bool stopped;
} Reading;

static const LogThread *thread_of(void *context, uint64_t process, uint64_t thread) {
    Reading *reading = context;
    return environment_add_thread(&reading->job->environment, reading->file, process, thread);
}

static void on_damage(void *context, uint64_t line, const char *message) {
    Reading *reading = context;
    Job *job = reading->job;
    if (job->damage.count < MOST_DAMAGE) {
        Damage damage = {reading->file, line, arena_copy(&job->arena, slice_of(message))};
        VECTOR_PUSH(&job->damage, damage);
    } else {
        job->unkept_damage++;
    }
}

static bool on_call(void *context, const Call *call) {
    Reading *reading = context;
    Job *job = reading->job;
    environment_add_call(&job->environment, call);
    failures_add(&job->failures, call, &job->catalog);
    if (reading->selection == NULL ||
        selection_offer(reading->selection, call, job->files.count > 1)) {
        reading->stopped = !reading->visitor.on_call(reading->visitor.context, call);
    }
    return !reading->stopped;
}

static bool on_record(void *context, const Record *record) {
    Reading *reading = context;
    reading->job->records++;
    return assembler_add(reading->assembler, record);
}

static void read_source(Reading *reading, Source *source) {
    reading->assembler =
        assembler_new(&reading->job->names, (CallListener){reading, thread_of, on_call});
    scanner_run(source, &(ScanListener){reading, on_record, on_damage});
    assembler_finish(reading->assembler);
    source_close(source);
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
            VECTOR_PUSH(&job->files, path);
        }
        free(entries[i]);
    }
    free(entries);
    return job->files.count > before || FAIL(error, "the folder %s holds no files", folder);
}

static bool list_files(Job *job, const char *const *paths, size_t path_count, Error *error) {
    for (size_t i = 0; i < path_count; i++) {
        struct stat status;
        if (strcmp(paths[i], "-") != 0 && stat(paths[i], &status) != 0) {
            return FAIL(error, "cannot open %s: %s", paths[i], strerror(errno));
        }
        if (strcmp(paths[i], "-") == 0 || !S_ISDIR(status.st_mode)) {
            VECTOR_PUSH(&job->files, arena_copy(&job->arena, slice_of(paths[i])));
        } else if (!add_folder(job, paths[i], error)) {
            return false;
        }
    }
    return true;
}

static bool explain_no_records(const Job *job, const char *path, Error *error) {
    const char *name = strcmp(path, "-") == 0 ? "the standard input" : path;
    if (job->files.count == 1 && job->damage.count > 0) {
        const Damage *damage = &job->damage.items[job->damage.count - 1];
        return FAIL(error, "%s holds no whole cuDNN record; line %llu: %s", name,
                    (unsigned long long)damage->line, damage->message);
    }
    return FAIL(error,
                "%s holds no cuDNN record (\"I! CuDNN (v...) function ... called:\").\n"
                "To get a log, run the program with CUDNN_LOGLEVEL_DBG=3 (before cuDNN 9: "
                "CUDNN_LOGINFO_DBG=1) and CUDNN_LOGDEST_DBG=cudnn-%%i.log",
                name);
}

bool job_read(Job *job, const char *const *paths, size_t path_count, Selection *selection,
              JobVisitor visitor, Error *error) {
    if (!list_files(job, paths, path_count, error)) {
        return false;
    }
    Reading reading = {.job = job, .selection = selection, .visitor = visitor};
    for (size_t i = 0; i < job->files.count && !reading.stopped; i++) {
        reading.file = job->files.items[i];
        Source *source = source_open(reading.file, error);
        if (source == NULL) {
            return false;
        }
        uint64_t records_before = job->records;
        read_source(&reading, source);
        if (job->records == records_before && job->files.count > 1) {
            on_damage(&reading, 1, "this file holds no cuDNN record");
        }
    }
    failures_finish(&job->failures);
    const Call *kept = NULL;
    while (!reading.stopped && (kept = selection_take_kept(selection)) != NULL) {
        reading.stopped = !visitor.on_call(visitor.context, kept);
    }
    return job->records > 0 || explain_no_records(job, paths[0], error);
}

void job_read_bytes(Job *job, const char *file, Slice bytes, JobVisitor visitor) {
    Reading reading = {.job = job, .visitor = visitor, .file = file};
    read_source(&reading, source_of_bytes(bytes));
    failures_finish(&job->failures);
}

void job_free(Job *job) {
    VECTOR_FREE(&job->files);
    VECTOR_FREE(&job->damage);
    environment_free(&job->environment);
    failures_free(&job->failures);
    function_names_free(&job->names);
    catalog_free(&job->catalog);
    arena_free(&job->arena);
}
