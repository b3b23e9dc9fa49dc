#include "parser/scan/scan_thread.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdalign.h>

#include "base/memory.h"

enum { BATCHES = 6, BATCH_SIZE = 512 * 1024, CACHE_LINE = 64, PREFETCH_DISTANCE = 2048 };

typedef enum {
    EVENT_RECORD,
    EVENT_LOSS,
    EVENT_DAMAGE,
    EVENT_TEXT,
    EVENT_LABEL,
    EVENT_REFUSAL,
    EVENT_END
} EventKind;

// An event's text follows it, unless the text lies in one of the scanner's buffers.
typedef struct {
    EventKind kind;
    uint32_t size; // with the text that follows
    union {
        Record record; // also for a loss, which uses its trailer
        struct {
            uint64_t number;
            Slice text;
        } line; // for the other kinds, whose events end here
    };
} Event;

enum { LINE_EVENT_SIZE = offsetof(Event, line) + sizeof(((Event *)NULL)->line) };

typedef struct {
    alignas(CACHE_LINE) char *bytes; // of events
    size_t size, capacity;
    ReadBuffer text; // a buffer that events of this batch and of earlier ones point into
} Batch;

typedef struct {
    Batch batches[BATCHES]; // a ring
    Source *source;
    bool needs_endings;
    size_t filling; // the index of the batch that the scanning thread fills
    sem_t filled, free;
    _Atomic bool stopped;
} ScanThread;

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static char *move_text(char *to, Slice *text) {
    if (text->size > 0) {
        memcpy(to, text->data, text->size);
    }
    text->data = to;
    return to + text->size;
}

// Batches and buffers were last in the other core's cache. Fetching from there takes as long as
// dealing with a record or two, so this asks for what lies some way after the bytes that are in use
// now.
static inline void prefetch_after(const char *bytes, size_t size, bool to_write) {
    for (size_t at = 0; at < size && at < PREFETCH_DISTANCE; at += CACHE_LINE) {
        const char *line = bytes + size + PREFETCH_DISTANCE - at;
        if (!to_write) {
            __builtin_prefetch(line);
            continue;
        }
#ifdef __x86_64__
        // For plain x86-64 the builtin gives a prefetch for reading, which leaves the line shared.
        __asm__("prefetchw (%0)" : : "r"(line));
#else
        __builtin_prefetch(line, 1);
#endif
    }
}

// Sends the batch that is being filled, and waits until the next is free.
static Batch *begin_batch(ScanThread *scan) {
    sem_post(&scan->filled);
    wait_for(&scan->free);
    scan->filling = (scan->filling + 1) % BATCHES;
    scan->batches[scan->filling].size = 0;
    return &scan->batches[scan->filling];
}

static inline Event *add_event(ScanThread *scan, EventKind kind, size_t bytes) {
    size_t size = (bytes + alignof(Event) - 1) & ~(alignof(Event) - 1);
    Batch *batch = &scan->batches[scan->filling];
    if (batch->size > 0 && batch->size + size + sizeof(Event) > batch->capacity) {
        batch = begin_batch(scan);
    }
    if (size + sizeof(Event) > batch->capacity) {
        batch->capacity = (size > BATCH_SIZE ? size : BATCH_SIZE) + sizeof(Event);
        batch->bytes = memory_resize(batch->bytes, batch->capacity, 1);
    }
    Event *event = (Event *)(batch->bytes + batch->size);
    batch->size += size;
    event->kind = kind;
    event->size = (uint32_t)size;
    prefetch_after((const char *)event, size, true);
    return event;
}

static void post(ScanThread *scan, EventKind kind, const Record *record) {
    size_t ending_size = scan->needs_endings ? record->ending.size : 0;
    Event *event = add_event(scan, kind,
                             sizeof(Event) + record->function.size + record->time.size +
                                 ending_size + record->body.size);
    event->record = *record;
    event->record.ending.size = ending_size;
    char *end = move_text((char *)(event + 1), &event->record.function);
    end = move_text(move_text(end, &event->record.time), &event->record.ending);
    move_text(end, &event->record.body);
}

static bool send_record_in_buffer(void *context, const Record *record) {
    ScanThread *scan = context;
    add_event(scan, EVENT_RECORD, sizeof(Event))->record = *record;
    return !scan->stopped;
}

static ReadBuffer exchange_buffer(void *context, ReadBuffer used) {
    ScanThread *scan = context;
    Batch *batch = &scan->batches[scan->filling];
    ReadBuffer free_buffer = batch->text;
    batch->text = used;
    begin_batch(scan);
    return free_buffer;
}

static bool send_record(void *context, const Record *record) {
    ScanThread *scan = context;
    post(scan, EVENT_RECORD, record);
    return !scan->stopped;
}

static void send_loss(void *context, const Trailer *thread) {
    post(context, EVENT_LOSS,
         &(Record){.has_trailer = thread != NULL,
                   .trailer = thread != NULL ? *thread : (Trailer){0}});
}

static void post_line(ScanThread *scan, EventKind kind, uint64_t number, Slice text) {
    Event *event = add_event(scan, kind, LINE_EVENT_SIZE + text.size + 1);
    *move_text((char *)event + LINE_EVENT_SIZE, &text) = '\0';
    event->line.number = number;
    event->line.text = text;
}

static void send_damage(void *context, uint64_t line, const char *message) {
    post_line(context, EVENT_DAMAGE, line, slice_of(message));
}

static void send_text(void *context, uint64_t line, Slice text) {
    post_line(context, EVENT_TEXT, line, text);
}

static void send_label(void *context, uint64_t writer, Slice text) {
    post_line(context, EVENT_LABEL, writer, text);
}

static void send_refusal(void *context, const char *message) {
    post_line(context, EVENT_REFUSAL, 0, slice_of(message));
}

static void *scan_in_background(void *context) {
    ScanThread *scan = context;
    scanner_run_with_keeper(scan->source,
                            &(ScanListener){scan, send_record, send_loss, send_damage, send_text,
                                            true, send_label, send_refusal},
                            &(BufferKeeper){send_record_in_buffer, exchange_buffer});
    post(scan, EVENT_END, &(Record){0});
    sem_post(&scan->filled);
    return NULL;
}

static bool deliver(const Event *event, const ScanListener *listener) {
    const Record *record = &event->record;
    if (event->kind == EVENT_RECORD) {
        return listener->on_record(listener->context, record);
    }
    if (event->kind == EVENT_LOSS && listener->on_loss != NULL) {
        listener->on_loss(listener->context, record->has_trailer ? &record->trailer : NULL);
    } else if (event->kind == EVENT_DAMAGE && listener->on_damage != NULL) {
        listener->on_damage(listener->context, event->line.number, event->line.text.data);
    } else if (event->kind == EVENT_TEXT && listener->on_text != NULL) {
        listener->on_text(listener->context, event->line.number, event->line.text);
    } else if (event->kind == EVENT_LABEL && listener->on_label != NULL) {
        listener->on_label(listener->context, event->line.number, event->line.text);
    } else if (event->kind == EVENT_REFUSAL && listener->on_refusal != NULL) {
        listener->on_refusal(listener->context, event->line.text.data);
    }
    return true;
}

static void receive(ScanThread *scan, const ScanListener *listener) {
    bool go_on = true;
    for (size_t index = 0;; index = (index + 1) % BATCHES) {
        wait_for(&scan->filled);
        Batch batch = scan->batches[index];
        for (size_t at = 0; at < batch.size;) {
            const Event *event = (const Event *)(batch.bytes + at);
            if (event->kind == EVENT_END) {
                return;
            }
            at += event->size;
            prefetch_after((const char *)event, event->size, false);
            if (event->kind == EVENT_RECORD && event->size == sizeof *event) {
                const char *start = event->record.function.data;
                prefetch_after(
                    start, (size_t)(slice_end(event->record.ending) - start) + CACHE_LINE, false);
            }
            if (go_on && !deliver(event, listener)) {
                go_on = false;
                scan->stopped = true;
            }
        }
        sem_post(&scan->free);
    }
}

void scan_thread_run(Source *source, const ScanListener *listener) {
    ScanThread scan = {.source = source, .needs_endings = listener->needs_endings};
    sem_init(&scan.filled, 0, 0);
    sem_init(&scan.free, 0, BATCHES - 1);
    cpu_set_t cores;
    pthread_t thread;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1 &&
        pthread_create(&thread, NULL, scan_in_background, &scan) == 0) {
        receive(&scan, listener);
        pthread_join(thread, NULL);
    } else {
        scanner_run(source, listener);
    }
    for (size_t i = 0; i < BATCHES; i++) {
        free(scan.batches[i].bytes);
        free(scan.batches[i].text.bytes);
    }
    sem_destroy(&scan.filled);
    sem_destroy(&scan.free);
}
