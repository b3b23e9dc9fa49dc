#include "parser/scan/scan_thread.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdalign.h>

#include "base/memory.h"

enum { BATCHES = 8, BATCH_SIZE = 512 * 1024, CACHE_LINE = 64 };

typedef enum { EVENT_RECORD, EVENT_LOSS, EVENT_DAMAGE, EVENT_TEXT, EVENT_END } EventKind;

// Its text follows it. Every kind uses the fields of a record; a message is a body.
typedef struct {
    EventKind kind;
    Record record;
} Event;

typedef struct {
    alignas(CACHE_LINE) char *bytes;
    size_t size, capacity;
} Batch;

typedef struct {
    Batch batches[BATCHES]; // a ring
    Source *source;
    bool needs_endings;
    size_t filling;
    sem_t filled, free;
    _Atomic bool stopped;
} ScanThread;

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static size_t size_of_event(const Record *record) {
    size_t size = sizeof(Event) + record->function.size + record->time.size + record->ending.size +
                  record->body.size + 1;
    return (size + alignof(Event) - 1) & ~(alignof(Event) - 1);
}

static char *move_text(char *to, Slice *text) {
    if (text->size > 0) {
        memcpy(to, text->data, text->size);
    }
    text->data = to;
    return to + text->size;
}

static void post(ScanThread *scan, EventKind kind, const Record *record) {
    Batch *batch = &scan->batches[scan->filling];
    size_t size = size_of_event(record);
    if (batch->size > 0 && batch->size + size > batch->capacity) {
        sem_post(&scan->filled);
        wait_for(&scan->free);
        scan->filling = (scan->filling + 1) % BATCHES;
        batch = &scan->batches[scan->filling];
        batch->size = 0;
    }
    if (size > batch->capacity) {
        batch->capacity = size > BATCH_SIZE ? size : BATCH_SIZE;
        batch->bytes = memory_resize(batch->bytes, batch->capacity, 1);
    }
    Event *event = (Event *)(batch->bytes + batch->size);
    *event = (Event){kind, *record};
    char *end = move_text((char *)(event + 1), &event->record.function);
    end = move_text(move_text(end, &event->record.time), &event->record.ending);
    *move_text(end, &event->record.body) = '\0';
    batch->size += size;
}

static bool send_record(void *context, const Record *record) {
    ScanThread *scan = context;
    Record sent = *record;
    sent.ending.size *= scan->needs_endings;
    post(scan, EVENT_RECORD, &sent);
    return !scan->stopped;
}

static void send_loss(void *context, const Trailer *thread) {
    post(context, EVENT_LOSS,
         &(Record){.has_trailer = thread != NULL,
                   .trailer = thread != NULL ? *thread : (Trailer){0}});
}

static void send_damage(void *context, uint64_t line, const char *message) {
    post(context, EVENT_DAMAGE, &(Record){.line = line, .body = slice_of(message)});
}

static void send_text(void *context, uint64_t line, Slice text) {
    post(context, EVENT_TEXT, &(Record){.line = line, .body = text});
}

static void *scan_in_background(void *context) {
    ScanThread *scan = context;
    scanner_run(scan->source,
                &(ScanListener){scan, send_record, send_loss, send_damage, send_text, true});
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
        listener->on_damage(listener->context, record->line, record->body.data);
    } else if (event->kind == EVENT_TEXT && listener->on_text != NULL) {
        listener->on_text(listener->context, record->line, record->body);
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
            at += size_of_event(&event->record);
            // The bytes are in the other core's cache.
            for (size_t ahead = 0; ahead < 8; ahead++) {
                __builtin_prefetch(batch.bytes + at + ahead * CACHE_LINE);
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
    }
    sem_destroy(&scan.filled);
    sem_destroy(&scan.free);
}
