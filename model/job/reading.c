#include "model/job/reading.h"

#include "model/calls/assembler.h"
#include "model/job/not_a_log.h"
#include "model/sources/pytorch_convolution.h"
#include "parser/scan/scan_thread.h"

enum { PROGRESS_INTERVAL = 4096 }; // records or lines

typedef struct {
    Reading *reading;
    const char *file;
    Assembler *assembler;
    PytorchMessages messages;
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
    file->lacks_threads = true;
    return NULL;
}

static bool on_call(void *context, const Call *call) {
    FileReading *file = context;
    Reading *reading = file->reading;
    Job *job = reading->job;
    file->has_calls = true;
    file->has_failed_computation |= call_computes(call) && call_failed(call);
    environment_add_call(&job->environment, call);
    failures_add(&job->failures, call, &job->catalog);
    if (reading->visitor.on_any_call != NULL) {
        reading->visitor.on_any_call(reading->visitor.context, call);
    }
    if (reading->visitor.on_call != NULL &&
        (reading->selection == NULL ||
         selection_offer(reading->selection, call, job->files.count > 1))) {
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
    file->ends_in_a_record = !record->has_trailer;
    show_progress(file);
    return assembler_add(file->assembler, record);
}

static void on_loss(void *context, const Trailer *thread) {
    assembler_add_loss(((FileReading *)context)->assembler, thread);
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
        pytorch_messages_add_line(&file->messages, line, text);
    }
}

// Makes calls out of PyTorch's error messages, for a file in which cuDNN logged no failed
// computation.
static void add_pytorch_messages(FileReading *file) {
    Job *job = file->reading->job;
    Call calls[PYTORCH_DIRECTIONS] = {0};
    const LogThread *thread = NULL;
    for (size_t m = 0; m < file->messages.messages.count; m++) {
        const PytorchMessage *message = &file->messages.messages.items[m];
        Error error;
        size_t count = pytorch_convolution_calls(message, &job->names, &job->arena, calls, &error);
        if (count == 0) {
            on_damage(file, message->line, error.message);
        } else if (thread == NULL) {
            thread = thread_of(file, &(Trailer){0});
        }
        for (size_t i = 0; i < count && thread != NULL && !file->reading->stopped; i++) {
            calls[i].place.number = calls[i].parts.items[0].number = ++file->last_number;
            calls[i].place.thread = thread;
            on_call(file, &calls[i]);
        }
    }
    if (file->messages.first_unkept_line != 0) {
        on_damage(file, file->messages.first_unkept_line,
                  "PyTorch's messages from here on are left out: the limit is 64 in a file");
    }
    for (size_t i = 0; i < PYTORCH_DIRECTIONS; i++) {
        call_free(&calls[i]);
    }
}

bool reading_run(Reading *reading, const char *name, Source *source) {
    FileReading file = {reading, .file = name};
    reading->what_else =
        source_problem(source) == NULL ? not_a_log_by_start(source_start(source)) : NULL;
    if (reading->what_else == NULL) {
        file.assembler = assembler_new(&reading->job->names,
                                       (CallListener){&file, thread_of, on_call,
                                                      reading->visitor.assembly_in_any_order,
                                                      reading->visitor.keeps_raw});
        ScanListener listener = {&file,     on_record, on_loss,
                                 on_damage, on_text,   reading->visitor.keeps_raw};
        (reading->is_small ? scanner_run : scan_thread_run)(source, &listener);
        assembler_finish(file.assembler);
        if (file.ends_in_a_record || source_problem(source) != NULL) {
            failures_note_cut_end(&reading->job->failures, name);
        }
        if (!file.has_failed_computation) {
            add_pytorch_messages(&file);
        }
    }
    if (reading->job->on_progress != NULL) {
        reading->job->on_progress(NULL, 0, 0);
    }
    pytorch_messages_free(&file.messages);
    source_close(source);
    return file.has_calls;
}
