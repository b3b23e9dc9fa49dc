#include "record/library/flights.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/library/scan_results.h"
#include "record/library/settings.h"

enum { MOST_CONTEXTS = 256 };
static const double IDLE_CHECK_SECONDS = 0.1;

typedef struct Context Context;

struct Flight {
    Context *context;
    CallNumber call;
    size_t slot;
    void *stream;
    // The progress at which the GPU is done with the slot. It is 0 until the call has returned.
    _Atomic uint32_t goal;
    CallScan *scan;
    Flight *next;
};

struct Context {
    void *handle;
    bool is_primary;
    _Atomic bool is_gone; // it has faulted, was destroyed or could not be set up
    SharedMemory progress;
    Scanner *scanner;

    pthread_mutex_t lock;
    Flight *oldest, **end; // in the order of the calls
    VECTOR(size_t) free_slots;
    _Atomic CallNumber last_call; // 0 if that call was not followed

    CallNumber last_oldest;
    double next_check;
};

static Context *contexts[MOST_CONTEXTS];
static _Atomic size_t context_count;
static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;
// Whoever holds this may remove flights, and so may also walk through them.
static pthread_mutex_t collect_lock = PTHREAD_MUTEX_INITIALIZER;

static void forget_in_child(void) {
    context_count = 0;
}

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

// The caller holds collect_lock. After a fault the GPU makes no further progress.
static void log_if_fault(Context *context, int error) {
    if (!cuda_error_is_fault(error) || atomic_exchange(&context->is_gone, true)) {
        return;
    }
    collect(context);
    bool any_in_flight = false;
    for (Flight *flight = NULL; (flight = next_flight(context, flight)) != NULL;) {
        uint32_t progress = progress_of(flight);
        if (progress < CALL_FINISHED) {
            log_fault_of_call(flight->call, progress == CALL_RUNNING ? "running" : "waiting",
                              error);
            any_in_flight = true;
        }
    }
    if (!any_in_flight && context->last_call != 0) {
        log_fault_of_call(context->last_call, "finished", error);
    }
}

static void note_error(Context *context, int error) {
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

static bool is_primary(void *handle) {
    int device = 0;
    int is_active = 0;
    void *primary = NULL;
    if (cuda.current_device(&device) == 0 &&
        cuda.primary_state(device, &(unsigned){0}, &is_active) == 0 && is_active &&
        cuda.retain_primary(&primary, device) == 0) {
        cuda.release_primary(device);
    }
    return primary == handle;
}

static Context *add_context(void *handle) {
    if (context_count == 0) {
        pthread_atfork(NULL, NULL, forget_in_child);
    }
    Context *context = memory_zeroed(1, sizeof *context);
    *context = (Context){handle, .lock = PTHREAD_MUTEX_INITIALIZER, .end = &context->oldest};
    int mode = cuda_relax_capture();
    int error = cuda_share_memory(SLOTS * sizeof(uint32_t), &context->progress);
    context->is_gone = error != 0;
    context->is_primary = error == 0 && is_primary(handle);
    context->scanner = error == 0 && settings_get()->socket != NULL ? scanner_new() : NULL;
    cuda_restore_capture(mode);
    if (error != 0) {
        log_message("the calls on one GPU could not be followed there (%s)",
                    cuda_error_name(error));
    }
    for (size_t slot = SLOTS; slot-- > 0;) {
        VECTOR_PUSH(&context->free_slots, slot);
    }
    contexts[context_count] = context;
    context_count++;
    return context;
}

static Context *find_context(const void *handle) {
    for (size_t i = context_count; i-- > 0;) {
        if (contexts[i]->handle == handle) {
            return contexts[i];
        }
    }
    return NULL;
}

// A context that was destroyed, as cudaDeviceReset does, can come back with the same handle. It has
// then lost all that was set up in it.
static bool was_replaced(Context *context) {
    enum { INVALID_VALUE = 1 };
    return context->progress.host != NULL &&
           cuda.device_address(&(uint64_t){0}, context->progress.host, 0) == INVALID_VALUE;
}

static Context *current_context(void) {
    void *handle = NULL;
    if (!cuda_driver_is_loaded() || cuda.current_context(&handle) != 0 || handle == NULL) {
        return NULL;
    }
    Context *context = find_context(handle);
    if (context == NULL || was_replaced(context)) {
        pthread_mutex_lock(&setup_lock);
        if (context != NULL) {
            context->is_gone = true;
        }
        if (find_context(handle) == context && context_count < MOST_CONTEXTS) {
            add_context(handle);
        }
        context = find_context(handle);
        pthread_mutex_unlock(&setup_lock);
    }
    return context != NULL && !context->is_gone ? context : NULL;
}

static uint64_t progress_address(const Flight *flight) {
    return flight->context->progress.device + flight->slot * sizeof(uint32_t);
}

static CallScan *new_scan(const Flight *flight, const FlightRequest *request) {
    CallScan *scan = memory_zeroed(1, sizeof *scan);
    scan->scanner = flight->context->scanner;
    scan->call = flight->call;
    scan->layout = layout_retain(request->layout);
    scan->slot = flight->slot;
    scan->stream = flight->stream;
    scan->progress = progress_address(flight);
    text_append(&scan->host_arrays, text_slice(request->host_arrays));
    return scan;
}

static Flight *add_flight(Context *context, const FlightRequest *request) {
    Flight *flight = NULL;
    pthread_mutex_lock(&context->lock);
    if (context->free_slots.count > 0) {
        flight = memory_zeroed(1, sizeof *flight);
        *flight =
            (Flight){context, request->call, context->free_slots.items[--context->free_slots.count],
                     .stream = request->stream};
        ((volatile uint32_t *)context->progress.host)[flight->slot] = CALL_WAITING;
        if (request->layout != NULL && context->scanner != NULL) {
            flight->scan = new_scan(flight, request);
        }
        *context->end = flight;
        context->end = &flight->next;
    }
    context->last_call = flight != NULL ? request->call : 0;
    pthread_mutex_unlock(&context->lock);
    return flight;
}

// Gives up the slot of a flight that the GPU is never going to touch.
static void abandon(Flight *flight) {
    ((volatile uint32_t *)flight->context->progress.host)[flight->slot] = CALL_FINISHED;
    flight->goal = CALL_FINISHED;
}

static void wait_and_collect(Context *context, void *stream) {
    int mode = cuda_relax_capture();
    int error = cuda.wait_for_stream(stream);
    cuda_restore_capture(mode);
    pthread_mutex_lock(&collect_lock);
    log_if_fault(context, error);
    collect(context);
    pthread_mutex_unlock(&collect_lock);
}

// The first wait frees the room that earlier saves hold.
static void save_inputs(Context *context, const FlightRequest *request) {
    wait_and_collect(context, request->stream);
    Flight *flight = context->is_gone ? NULL : add_flight(context, request);
    if (flight != NULL && scan_save_inputs(flight->scan, request->addresses)) {
        flight->goal = CALL_SCANNED;
        wait_and_collect(context, request->stream);
    } else if (flight != NULL) {
        abandon(flight);
    }
}

static bool mark(Flight *flight, uint32_t progress) {
    int error = cuda.write_value(flight->stream, progress_address(flight), progress, 0);
    note_error(flight->context, error);
    return error == 0;
}

Flight *flight_begin(const FlightRequest *request) {
    int capture = 0;
    Context *context = current_context();
    if (context == NULL) {
        return NULL;
    }
    int error = cuda.is_capturing(request->stream, &capture);
    note_error(context, error);
    if (error != 0 || capture != 0) {
        context->last_call = error == 0 ? 0 : context->last_call;
        return NULL;
    }
    if (request->layout != NULL && request->layout->call.is_requested && context->scanner != NULL) {
        save_inputs(context, request);
    }
    Flight *flight = add_flight(context, request);
    if (flight != NULL && flight->scan != NULL) {
        scan_before_call(flight->scan, request->addresses);
    }
    if (flight != NULL && !mark(flight, CALL_RUNNING) && !context->is_gone) {
        context->is_gone = true;
        log_message("the calls on one GPU could not be followed there: its driver cannot write to "
                    "host memory from a stream");
    }
    return flight;
}

void flight_end(Flight *flight, bool succeeded) {
    if (flight == NULL) {
        return;
    }
    if (flight->scan != NULL && scan_after_call(flight->scan, succeeded)) {
        flight->goal = CALL_SCANNED;
    } else {
        mark(flight, CALL_FINISHED);
        flight->goal = CALL_FINISHED;
    }
}

void flights_look_for_fault(void) {
    void *handle = NULL;
    Context *context =
        context_count > 0 && cuda.current_context(&handle) == 0 ? find_context(handle) : NULL;
    if (context != NULL && !context->is_gone) {
        note_error(context, query_current_context());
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

// Gives the oldest call that is still in flight, or 0.
static CallNumber poll_context(Context *context, bool checks_anyway) {
    collect(context);
    const Flight *oldest = next_flight(context, NULL);
    CallNumber call = oldest != NULL ? oldest->call : 0;
    if (checks_anyway || (call != 0 && call == context->last_oldest) ||
        clock_seconds() >= context->next_check) {
        context->next_check = clock_seconds() + IDLE_CHECK_SECONDS;
        check_if_primary(context);
    }
    context->last_oldest = call;
    return context->is_gone ? 0 : call;
}

static uint64_t poll_contexts(bool checks_anyway) {
    uint64_t waiting = 0;
    pthread_mutex_lock(&collect_lock);
    for (size_t i = 0; i < context_count; i++) {
        waiting += contexts[i]->is_gone ? 0 : poll_context(contexts[i], checks_anyway);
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
