// What reading a job collects, and the visitor that gets its calls.
#pragma once

#include "model/job/environment.h"
#include "model/job/failures.h"
#include "model/job/recording.h"
#include "model/sources/frontend_notes.h"
#include "parser/input/listing.h"

// More damage than this is counted but not kept.
enum { MOST_DAMAGE = 1000, MOST_THREADS = 32768 };

// This is called from time to time with how far a file has been read, and with a NULL file when
// that file has ended.
typedef void JobProgress(const char *file, uint64_t read, uint64_t total);

typedef struct {
    const char *file;
    uint64_t line;
    const char *message;
} Damage;

// A part of the job that is no log, such as a hidden file, a link or text that is of no use.
typedef struct {
    const char *file, *reason;
} SkippedFile;

// The facts about the whole log, which do not depend on the selection. Zeroed, it is empty.
typedef struct {
    Listing listing;
    VECTOR(const char *) files; // the paths of the listing's logs
    VECTOR(SkippedFile) skipped;
    VECTOR(Recording) recordings;
    Environment environment;
    Failures failures;
    FrontendNotes frontend_notes;
    VECTOR(Damage) damage;
    uint64_t unkept_damage;
    // The first file that may hold calls and could not be read to its end; else zeroed.
    SkippedFile unread;
    char record_time[TIME_SIZE]; // of the latest record of the file that is being read, or empty
    bool lacks_threads;          // there were more than MOST_THREADS
    JobProgress *on_progress;    // or NULL

    // The recorder's record of the call that a visitor is given. It is zeroed for other calls.
    Recorded recorded;
    Arena recorded_arena;

    FunctionNames names;
    Catalog catalog;
    Map completed_calls; // the hashes of calls that cuDNN cut and that other records complete
    Arena arena;
} Job;

typedef struct {
    void *context;
    // Gets each selected call, in log order. Returning false stops the reading. May be NULL.
    bool (*on_call)(void *context, const Call *call);
    bool assembly_in_any_order; // as in a CallListener
    // Either may be NULL. They get every call, selected or not, and every line that is not cuDNN's.
    void (*on_any_call)(void *context, const Call *call);
    void (*on_text)(void *context, const char *file, uint64_t line, Slice text);
    // Whether the text of a file, or with NULL that of the whole job, is of use without any call.
    // May be NULL.
    bool (*uses_text)(void *context, const char *file);
    bool keeps_raw; // sets each call's `raw`
} JobVisitor;

void job_add_damage(Job *job, const char *file, uint64_t line, const char *message);
void job_note_skipped(Job *job, const char *file, const char *reason);
void job_note_unread(Job *job, const char *file, const char *reason);
// Whether the file is the job's only log, so that a message need not name it.
bool job_is_only_log(const Job *job, const char *file);
void job_free(Job *job);
