#include "record/library/flights.h"

#include "base/clock.h"
#include "record/library/flight_results.h"
#include "record/library/settings.h"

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

// The caller holds the context's lock. Gives NULL if no slot is free.
static Flight *add_flight(Context *context, const FlightRequest *request) {
    if (context->free_slots.count == 0) {
        return NULL;
    }
    Flight *flight = memory_zeroed(1, sizeof *flight);
    *flight =
        (Flight){context, request->call, context->free_slots.items[--context->free_slots.count],
                 .stream = request->stream, .marked_before = context->marked_calls++};
    ((volatile uint32_t *)context->progress.host)[flight->slot] = CALL_WAITING;
    if (request->layout != NULL && context->scanner != NULL) {
        flight->scan = new_scan(flight, request);
    }
    *context->end = flight;
    context->end = &flight->next;
    return flight;
}

// Beside scans or blocking launches, marks cost little. STREAM_OF_THREAD is not one stream.
static bool needs_marks(const FlightRequest *request) {
    const Settings *settings = settings_get();
    return !request->is_repeat || settings->socket != NULL || settings->launches_block ||
           request->stream == STREAM_OF_THREAD;
}

// While another thread is inside a call, the order of the two calls on a stream is not known. So a
// mark then says nothing of any other call.
static Flight *open_flight(Context *context, const FlightRequest *request) {
    pthread_mutex_lock(&context->lock);
    bool is_alone = context->open_calls == 0;
    bool is_unmarked = is_alone && !context->is_gone && !needs_marks(request) &&
                       unmarked_calls_add(&context->unmarked, request->stream, request->call,
                                          context->marked_calls, clock_seconds());
    Flight *flight = is_unmarked ? &context->unmarked_flight : add_flight(context, request);
    if (flight != NULL && !is_unmarked && is_alone && !context->is_gone) {
        unmarked_calls_take(&context->unmarked, request->stream, &flight->unmarked_before);
    }
    context->is_last_unmarked = is_unmarked;
    context->open_calls += flight != NULL;
    context->last_call = flight != NULL ? request->call : 0;
    pthread_mutex_unlock(&context->lock);
    return flight;
}

// Gives up the slot of a flight that the GPU is never going to touch.
static void abandon(Flight *flight) {
    ((volatile uint32_t *)flight->context->progress.host)[flight->slot] = CALL_FINISHED;
    flight->goal = CALL_FINISHED;
}

// The first wait frees the room that earlier saves hold.
static void save_inputs(Context *context, const FlightRequest *request) {
    flights_wait_and_collect(context, request->stream);
    pthread_mutex_lock(&context->lock);
    Flight *flight = context->is_gone ? NULL : add_flight(context, request);
    pthread_mutex_unlock(&context->lock);
    if (flight != NULL && scan_save_inputs(flight->scan, request->addresses)) {
        flight->goal = CALL_SCANNED;
        flights_wait_and_collect(context, request->stream);
    } else if (flight != NULL) {
        abandon(flight);
    }
}

static bool mark(Flight *flight, uint32_t progress) {
    int error = cuda.write_value(flight->stream, progress_address(flight), progress, 0);
    flights_note_error(flight->context, error);
    return error == 0;
}

Flight *flight_begin(const FlightRequest *request) {
    int capture = 0;
    Context *context = context_for_call();
    if (context == NULL) {
        return NULL;
    }
    int error = cuda.is_capturing(request->stream, &capture);
    flights_note_error(context, error);
    if (error != 0 || capture != 0) {
        context->last_call = error == 0 ? 0 : context->last_call;
        return NULL;
    }
    if (request->layout != NULL && request->layout->call.is_requested && context->scanner != NULL) {
        save_inputs(context, request);
    }
    Flight *flight = open_flight(context, request);
    if (flight == NULL || flight == &context->unmarked_flight) {
        return flight;
    }
    if (flight->scan != NULL) {
        scan_before_call(flight->scan, request->addresses);
    }
    if (!mark(flight, CALL_RUNNING) && !context->is_gone) {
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
    // The watching thread may free the flight as soon as it has a goal.
    Context *context = flight->context;
    if (flight->scan != NULL && scan_after_call(flight->scan, succeeded)) {
        flight->goal = CALL_SCANNED;
    } else if (flight != &context->unmarked_flight) {
        mark(flight, CALL_FINISHED);
        flight->goal = CALL_FINISHED;
    }
    context->open_calls--;
}
