#include "record/library/contexts.h"

#include "record/library/settings.h"

enum { MOST_CONTEXTS = 256 };

static Context *contexts[MOST_CONTEXTS];
static _Atomic size_t context_count;
static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;

static void forget_in_child(void) {
    context_count = 0;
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
    context->unmarked_flight.context = context;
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

Context *context_for_call(void) {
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

Context *context_of_thread(void) {
    void *handle = NULL;
    return context_count > 0 && cuda.current_context(&handle) == 0 ? find_context(handle) : NULL;
}

Context *context_at(size_t index) {
    return index < context_count ? contexts[index] : NULL;
}
