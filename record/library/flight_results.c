#include "record/library/flight_results.h"

#include <unistd.h>

#include "base/clock.h"
#include "record/library/scan_results.h"

static const double IDLE_CHECK_SECONDS = 0.1;

// Whoever holds this may remove flights, and so may also walk through them.
static pthread_mutex_t collect_lock = PTHREAD_MUTEX_INITIALIZER;

static uint32_t progress_of(const Flight *flight) {
    return atomic_load((_Atomic uint32_t *)flight->context->progress.host + flight->slot);
}

static Flight *next_flight(Context *context, const Flight *flight) {
    pthread_mutex_lock(&context->lock);
    Flight *next = flight != NULL ? flight->next : context->oldest;
    pthread_mutex_unlock(&context->lock);
    return next;
}

static void remove_flight(Flight *flight, Flight *previous) {
    Context *context = flight->context;
    pthread_mutex_lock(&context->lock);
    Flight **link = previous != NULL ? &previous->next : &context->oldest;
    *link = flight->next;
    context->end = flight->next == NULL ? link : context->end;
    VECTOR_PUSH(&context->free_slots, flight->slot);
    pthread_mutex_unlock(&context->lock);
    if (flight->scan != NULL) {
        layout_release(flight->scan->layout);
        text_free(&flight->scan->host_arrays);
    }
    free(flight->scan);
    free(flight);
}

// The caller holds collect_lock.
static void collect(Context *context) {
    Flight *previous = NULL;
    for (Flight *flight; (flight = next_flight(context, previous)) != NULL;) {
        uint32_t goal = flight->goal;
        uint32_t progress = progress_of(flight);
        if (flight->scan != NULL && progress >= CALL_RUNNING) {
            scan_results_save_index(flight->scan);
        }
        if (goal == 0 || progress < goal) {
            previous = flight;
            continue;
        }
        if (goal == CALL_SCANNED) {
            scan_results_collect(flight->scan);
        }
        remove_flight(flight, previous);
    }
}

static void log_fault_of_call(CallNumber call, const char *progress, int error) {
    Text text = {0};
    text_printf(&text, "%s %d %s", progress, error, cuda_error_name(error));
    log_add(LIGHT_FAULT, call, text_slice(&text));
    text_free(&text);
}

// The calls had not started if the GPU had not finished a marked call that came before them.
static void log_fault_of_unmarked(Context *context, const UnmarkedRun *run, int error) {
    bool are_waiting = false;
    for (Flight *flight = NULL;
         run->count > 0 && (flight = next_flight(context, flight)) != NULL;) {
        are_waiting |= flight->stream == run->stream &&
                       flight->marked_before < run->marked_before &&
                       progress_of(flight) < CALL_FINISHED;
    }
    for (size_t i = 0; i < run->count; i++) {
        log_fault_of_call(run->calls[i], are_waiting ? "waiting" : "unknown", error);
    }
}

// The caller holds collect_lock. After a fault the GPU makes no further progress.
static void log_if_fault(Context *context, int error) {
    if (!cuda_error_is_fault(error) || atomic_exchange(&context->is_gone, true)) {
        return;
    }
    collect(context);
    pthread_mutex_lock(&context->lock);
    UnmarkedCalls unmarked = context->unmarked;
    pthread_mutex_unlock(&context->lock);
    bool any_in_flight = false;
    for (Flight *flight = NULL; (flight = next_flight(context, flight)) != NULL;) {
        uint32_t progress = progress_of(flight);
        if (progress == CALL_WAITING) {
            log_fault_of_unmarked(context, &flight->unmarked_before, error);
        }
        if (progress < CALL_FINISHED) {
            log_fault_of_call(flight->call, progress == CALL_RUNNING ? "running" : "waiting",
                              error);
            any_in_flight = true;
        }
    }
    for (size_t i = 0; i < MOST_UNMARKED_STREAMS; i++) {
        log_fault_of_unmarked(context, &unmarked.runs[i], error);
        any_in_flight |= unmarked.runs[i].count > 0;
    }
    if (!any_in_flight && context->last_call != 0) {
        log_fault_of_call(context->last_call, "finished", error);
    }
}

void flights_note_error(Context *context, int error) {
    if (cuda_error_is_fault(error)) {
        pthread_mutex_lock(&collect_lock);
        log_if_fault(context, error);
        pthread_mutex_unlock(&collect_lock);
    }
}

static int query_current_context(void) {
    int mode = cuda_relax_capture();
    int error = cuda.query_stream(STREAM_OF_THREAD);
    cuda_restore_capture(mode);
    return error;
}

void flights_wait_and_collect(Context *context, void *stream) {
    int mode = cuda_relax_capture();
    int error = cuda.wait_for_stream(stream);
    cuda_restore_capture(mode);
    pthread_mutex_lock(&collect_lock);
    log_if_fault(context, error);
    collect(context);
    pthread_mutex_unlock(&collect_lock);
}

void flights_look_for_fault(void) {
    Context *context = context_of_thread();
    if (context != NULL && !context->is_gone) {
        flights_note_error(context, query_current_context());
    }
}

// The handle of any other context may have been freed.
static void check_if_primary(Context *context) {
    void *before = NULL;
    if (context->is_primary && cuda.current_context(&before) == 0 &&
        cuda.set_context(context->handle) == 0) {
        log_if_fault(context, query_current_context());
        cuda.set_context(before);
    }
}

// Gives the oldest marked call that is still in flight, or 0.
static CallNumber poll_context(Context *context, bool checks_anyway) {
    collect(context);
    const Flight *oldest = next_flight(context, NULL);
    CallNumber call = oldest != NULL ? oldest->call : 0;
    CallNumber unfinished = call == 0 && context->is_last_unmarked ? context->last_call : call;
    if (checks_anyway || (unfinished != 0 && unfinished == context->last_unfinished) ||
        clock_seconds() >= context->next_check) {
        context->next_check = clock_seconds() + IDLE_CHECK_SECONDS;
        check_if_primary(context);
    }
    context->last_unfinished = unfinished;
    return context->is_gone ? 0 : call;
}

static uint64_t poll_contexts(bool checks_anyway) {
    uint64_t waiting = 0;
    pthread_mutex_lock(&collect_lock);
    Context *context = NULL;
    for (size_t i = 0; (context = context_at(i)) != NULL; i++) {
        waiting += context->is_gone ? 0 : poll_context(context, checks_anyway);
    }
    pthread_mutex_unlock(&collect_lock);
    return waiting;
}

void flights_poll(void) {
    poll_contexts(false);
}

void flights_finish(void) {
    enum { STUCK_MILLISECONDS = 1000 };
    uint64_t before = 0;
    for (int stuck = 0; stuck < STUCK_MILLISECONDS; stuck++) {
        uint64_t waiting = poll_contexts(true);
        if (waiting == 0) {
            break;
        }
        stuck = waiting != before ? 0 : stuck;
        before = waiting;
        usleep(1000);
    }
}
