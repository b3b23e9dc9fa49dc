#include "model/job/job.h"

#include "model/job/not_a_log.h"
#include "model/job/reading.h"
#include "parser/input/unpacked.h"

static bool explain_no_calls(const Job *job, const char *what_else, Error *error) {
    const char *path = job->files.items[0];
    const char *name = strcmp(path, "-") == 0 ? "the standard input" : path;
    const Damage *damage = job->damage.count > 0 ? &job->damage.items[job->damage.count - 1] : NULL;
    if (damage != NULL && job_is_only_log(job, damage->file)) {
        error_format(error, "%s holds no whole cuDNN record; line %llu: %s", name,
                     (unsigned long long)damage->line, damage->message);
    } else if (job->files.count == 1 && what_else != NULL) {
        error_format(error, "%s %s", name, what_else);
    } else {
        error_format(error, "%s holds no cuDNN record (\"I! CuDNN (v...) function ... called:\")",
                     job->files.count == 1 ? name : "what was given");
    }
    if (job->unread.file != NULL && !job_is_only_log(job, job->unread.file)) {
        error_format(error, "%s\n%s: %s", error->message, job->unread.file, job->unread.reason);
    }
    return FAIL(error, "%s\nTo get a log, %s", error->message, HOW_TO_LOG);
}

static bool uses_text(const JobVisitor *visitor, const char *file) {
    return visitor->uses_text != NULL && visitor->uses_text(visitor->context, file);
}

static bool check_limits(const Reading *reading, const Input *log, Error *error) {
    return expansion_check(&log->root->expansion, error) &&
           (reading->refusal == NULL ||
            FAIL(error, "%s cannot be read, because %s", log->path, reading->refusal));
}

// Text that was read to its end hides no call, as a picture or an empty file may.
static void note_file_without_calls(const Reading *reading, const char *file) {
    Error reason;
    error_format(&reason, "this file %s",
                 reading->what_else != NULL ? reading->what_else : "holds no cuDNN record");
    if (reading->is_text) {
        job_note_skipped(reading->job, file, reason.message);
    } else {
        job_add_damage(reading->job, file, 1, reason.message);
    }
}

bool job_read(Job *job, const char *const *paths, size_t path_count, Selection *selection,
              JobVisitor visitor, Error *error) {
    if (!job_list_files(job, paths, path_count, error)) {
        return false;
    }
    Reading reading = {.job = job, .selection = selection, .visitor = visitor};
    bool has_calls = false;
    for (size_t i = 0; i < job->files.count && !reading.stopped; i++) {
        const char *file = job->files.items[i];
        const Input *log = job->listing.logs.items[i];
        reading.on_disk = &log->root->file;
        bool file_has_calls = reading_run(&reading, file, source_of_stream(unpacked_open_log(log)));
        if (!check_limits(&reading, log, error)) {
            reading.stopped = true;
            reading_finish(&reading);
            return false;
        }
        if (file_has_calls) {
            has_calls = true;
        } else if (job->files.count > 1 && !uses_text(&visitor, file) && !reading.ended_early) {
            note_file_without_calls(&reading, file);
        }
    }
    reading_finish(&reading);
    const Call *kept = NULL;
    while (!reading.stopped && (kept = selection_take_kept(selection)) != NULL) {
        reading.stopped = !visitor.on_call(visitor.context, kept);
    }
    return selection_check(selection, error) && (has_calls || uses_text(&visitor, NULL) ||
                                                 explain_no_calls(job, reading.what_else, error));
}

void job_read_bytes(Job *job, const char *file, Slice bytes, JobVisitor visitor) {
    Reading reading = {.job = job, .visitor = visitor, .is_small = true};
    reading_run(&reading, file, source_of_bytes(bytes));
    reading_finish(&reading);
}
