#include "model/job/job_state.h"

void job_add_damage(Job *job, const char *file, uint64_t line, const char *message) {
    if (job->damage.count == MOST_DAMAGE) {
        job->unkept_damage++;
        return;
    }
    Damage damage = {file, line, arena_copy(&job->arena, slice_of(message))};
    VECTOR_PUSH(&job->damage, damage);
    // The list stays in line order, although a torn record is reported after the damage that tore
    // it.
    Damage *at = &job->damage.items[job->damage.count - 1];
    for (; at > job->damage.items && at[-1].file == file && at[-1].line > line; at--) {
        at[0] = at[-1];
    }
    *at = damage;
}

void job_note_skipped(Job *job, const char *file, const char *reason) {
    SkippedFile skipped = {file, arena_copy(&job->arena, slice_of(reason))};
    VECTOR_PUSH(&job->skipped, skipped);
}

void job_note_unread(Job *job, const char *file, const char *reason) {
    if (job->unread.file == NULL) {
        job->unread = (SkippedFile){file, arena_copy(&job->arena, slice_of(reason))};
    }
}

bool job_is_only_log(const Job *job, const char *file) {
    return job->files.count == 1 && strcmp(file, job->files.items[0]) == 0;
}

void job_free(Job *job) {
    listing_free(&job->listing);
    VECTOR_FREE(&job->files);
    VECTOR_FREE(&job->skipped);
    VECTOR_FREE(&job->recordings);
    VECTOR_FREE(&job->damage);
    environment_free(&job->environment);
    map_free(&job->frontend_notes.by_key);
    failures_free(&job->failures);
    function_names_free(&job->names);
    map_free(&job->completed_calls);
    catalog_free(&job->catalog);
    arena_free(&job->recorded_arena);
    arena_free(&job->arena);
}
