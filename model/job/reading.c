#include "model/job/reading.h"

#include "model/calls/assembler.h"
#include "model/job/not_a_log.h"
#include "model/job/recorded_failures.h"
#include "model/job/size_limit.h"
#include "model/sources/frontend_log.h"
#include "model/sources/messages.h"
#include "parser/scan/scan_thread.h"

enum { PROGRESS_INTERVAL = 4096 }; // records or lines

typedef struct {
    Reading *reading;
    const char *file;
    Assembler *assembler;
    Messages messages;
    FrontendLog frontend;
    uint64_t last_number, last_line, events;
    bool has_calls, has_failed_computation, lacks_threads, ends_in_a_record;
} FileReading;

static void on_damage(void *context, uint64_t line, const char *message) {
    FileReading *file = context;
    job_add_damage(file->reading->job, file->file, line, message);
}

static const LogThread *thread_of(void *context, const Trailer *ids) {
    FileReading *file = context;
    Environment *environment = &file->reading->job->environment;
    if (environment->threads.count < MOST_THREADS) {
        return environment_add_thread(environment, file->file, ids);
    }
    if (!file->lacks_threads) {
        on_damage(file, file->last_line,
                  "there are more threads than the limit of 32,768; the "
                  "records of further ones are left out");
    }
    file->lacks_threads = file->reading->job->lacks_threads = true;
    return NULL;
}

static void read_recorded(Job *job, const Call *call) {
    if (!call->has_recorded_facts) {
        job->recorded = (Recorded){0};
        return;
    }
    arena_reset(&job->recorded_arena);
    job->recorded = recorded_decode(call, &job->recorded_arena);
    if (job->recorded.damage != NULL) {
        job_add_damage(job, call->place.thread->process->file, call_recorded_part(call)->line,
                       job->recorded.damage);
    }
    recorded_failures_add(&job->failures, call, &job->catalog, &job->recorded);
}

static bool on_call(void *context, const Call *call) {
    FileReading *file = context;
    Reading *reading = file->reading;
    Job *job = reading->job;
    file->has_calls = true;
    file->has_failed_computation |= call_computes(call) && call_failed(call);
    if (call->reached_size_limit) {
        size_limit_report(job, call);
    }
    environment_add_call(&job->environment, call);
    failures_add(&job->failures, call, &job->catalog);
    read_recorded(job, call);
    if (reading->visitor.on_any_call != NULL) {
        reading->visitor.on_any_call(reading->visitor.context, call);
    }
    if (reading->visitor.on_call != NULL &&
        (reading->selection == NULL ||
         selection_offer(reading->selection, call, &job->catalog, job->files.count > 1))) {
        reading->stopped = !reading->visitor.on_call(reading->visitor.context, call);
    }
    return !reading->stopped;
}

static void show_progress(FileReading *file) {
    const Job *job = file->reading->job;
    const InputFile *on_disk = file->reading->on_disk;
    if (++file->events % PROGRESS_INTERVAL == 0 && job->on_progress != NULL && on_disk != NULL) {
        job->on_progress(file->file, on_disk->position, on_disk->is_pipe ? 0 : on_disk->size);
    }
}

static bool on_record(void *context, const Record *record) {
    FileReading *file = context;
    file->last_number = record->number > file->last_number ? record->number : file->last_number;
    file->last_line = record->line;
    if (record->time.size > 0 && record->time.size < TIME_SIZE) {
        *(char *)mempcpy(file->reading->job->record_time, record->time.data, record->time.size) =
            '\0';
    }
    file->ends_in_a_record = !record->has_trailer;
    show_progress(file);
    return assembler_add(file->assembler, record);
}

static void on_loss(void *context, const Trailer *thread) {
    assembler_add_loss(((FileReading *)context)->assembler, thread);
}

static void on_label(void *context, uint64_t writer, Slice text) {
    environment_add_label(&((FileReading *)context)->reading->job->environment, writer, text);
}

static void on_refusal(void *context, const char *message) {
    Reading *reading = ((FileReading *)context)->reading;
    reading->refusal = arena_copy(&reading->job->arena, slice_of(message));
}

static void on_text(void *context, uint64_t line, Slice text) {
    FileReading *file = context;
    Reading *reading = file->reading;
    show_progress(file);
    environment_add_text(&reading->job->environment, text);
    if (!file->has_calls && reading->what_else == NULL) {
        reading->what_else = not_a_log_by_line(text);
    }
    if (reading->visitor.on_text != NULL) {
        reading->visitor.on_text(reading->visitor.context, file->file, line, text);
    }
    if (!file->has_failed_computation) {
        messages_add_line(&file->messages, line, text);
    }
    frontend_log_add_line(&file->frontend, line, text);
}

// Keeps the calls that the file's text describes until all files have been read.
static bool keep_described_calls(FileReading *file) {
    if (!file->has_failed_computation) {
        messages_finish(&file->messages);
    }
    frontend_log_finish(&file->frontend);
    DescribedFile described = {file->file,
                               file->frontend.out->calls,
                               file->last_number,
                               file->frontend.unattributed,
                               file->frontend.first_unattributed_line,
                               file->has_calls};
    if (described.calls.count > 0) {
        VECTOR_PUSH(&file->reading->described, described);
    }
    return described.calls.count > 0;
}

bool reading_run(Reading *reading, const char *name, Source *source) {
    FileReading file = {reading, .file = name};
    reading->job->record_time[0] = '\0';
    reading->ended_early = false;
    Descriptions descriptions = {&reading->job->arena, .context = &file, on_damage};
    file.messages.state.out = file.frontend.out = &descriptions;
    file.frontend.notes = &reading->job->frontend_notes;
    reading->what_else =
        source_problem(source) == NULL ? not_a_log_by_start(source_start(source)) : NULL;
    reading->is_text = reading->what_else == NULL;
    if (reading->is_text) {
        file.assembler = assembler_new(&reading->job->names,
                                       (CallListener){&file, thread_of, on_call,
                                                      reading->visitor.assembly_in_any_order,
                                                      reading->visitor.keeps_raw});
        ScanListener listener = {&file,     on_record, on_loss,
                                 on_damage, on_text,   reading->visitor.keeps_raw,
                                 on_label,  on_refusal};
        (reading->is_small ? scanner_run : scan_thread_run)(source, &listener);
        assembler_finish(file.assembler);
        reading->ended_early = source_problem(source) != NULL;
        if (reading->ended_early && !source_is_cut(source)) {
            job_note_unread(reading->job, name, source_problem(source));
        }
        if (file.ends_in_a_record || reading->ended_early) {
            failures_note_cut_end(&reading->job->failures, name);
        }
        reading->has_failed_computation |= file.has_failed_computation;
        file.has_calls |= keep_described_calls(&file);
    }
    if (reading->job->on_progress != NULL) {
        reading->job->on_progress(NULL, 0, 0);
    }
    messages_free(&file.messages);
    source_close(source);
    return file.has_calls;
}

static void add_described_calls(Reading *reading, DescribedFile *described, LoggedByCudnn logged) {
    FileReading file = {reading, .file = described->file};
    described_file_choose_calls(described, logged, reading->job);
    const LogThread *thread = described->calls.count > 0 ? thread_of(&file, &(Trailer){0}) : NULL;
    Call call = {0};
    for (size_t i = 0; i < described->calls.count && thread != NULL && !reading->stopped; i++) {
        described_call_fill(described->calls.items[i], &reading->job->names, &call);
        call.place.number = call.parts.items[0].number = described->last_number + 1 + i;
        call.place.thread = thread;
        on_call(&file, &call);
    }
    call_free(&call);
}

void reading_finish(Reading *reading) {
    LoggedByCudnn logged = {reading->job->environment.has_arguments,
                            reading->has_failed_computation};
    for (size_t i = 0; i < reading->described.count; i++) {
        add_described_calls(reading, &reading->described.items[i], logged);
        VECTOR_FREE(&reading->described.items[i].calls);
    }
    VECTOR_FREE(&reading->described);
    failures_finish(&reading->job->failures);
}
