#include "replay/worker/handles.h"

#include <cuda_runtime_api.h>

// Past this many, logged streams share local ones: their destruction is not in the log.
enum { MOST_STREAMS = 1024 };

int handles_create(Handles *handles, const Step *step) {
    LocalHandle created = {.last_thread = step->place.thread};
    int status = handles->library->create(&created.handle);
    // The program never got a handle from a call that failed, so nothing would destroy this one.
    if (status == 0 && step->logged->failed) {
        handles->library->destroy(created.handle);
    } else if (status == 0) {
        VECTOR_PUSH(&handles->handles, created);
    }
    return status;
}

// cudnnCreate does not log the handle that it makes, nor cudnnDestroy the one that it is given. The
// best guess is the thread's newest, then the process's; a wrong one is made again when needed.
static LocalHandle *likeliest(Handles *handles, const LogThread *thread, bool only_unused) {
    LocalHandle *of_process = NULL;
    for (size_t i = handles->handles.count; i-- > 0;) {
        LocalHandle *candidate = &handles->handles.items[i];
        if (only_unused && candidate->key != 0) {
            continue;
        }
        if (candidate->last_thread == thread) {
            return candidate;
        }
        if (of_process == NULL && candidate->last_thread->process == thread->process) {
            of_process = candidate;
        }
    }
    return of_process;
}

int handles_destroy(Handles *handles, const Step *step) {
    LocalHandle *doomed = likeliest(handles, step->place.thread, false);
    void *handle = NULL;
    if (doomed != NULL) {
        handle = doomed->handle;
        LocalHandle *end = handles->handles.items + --handles->handles.count;
        memmove(doomed, doomed + 1, (size_t)(end - doomed) * sizeof *doomed);
    } else if (handles->library->create(&handle) != 0) {
        handle = NULL;
    }
    return handles->library->destroy(handle);
}

void handles_release(Handles *handles) {
    while (handles->handles.count > 0) {
        handles->library->destroy(handles->handles.items[--handles->handles.count].handle);
    }
}

bool handles_stream(Handles *handles, const Step *step, uint64_t logged, void **stream,
                    Attempt *attempt) {
    void *const built_in[] = {NULL, cudaStreamLegacy, cudaStreamPerThread};
    if (logged < COUNT_OF(built_in)) {
        *stream = built_in[logged];
        return true;
    }
    uint64_t key = hash_number((uintptr_t)step->place.thread->process, logged);
    *stream = map_get(&handles->streams, key);
    if (*stream == NULL && handles->streams.count >= MOST_STREAMS) {
        key %= MOST_STREAMS;
        *stream = map_get(&handles->streams, key);
    }
    if (*stream == NULL) {
        cudaStream_t created = NULL;
        cudaError_t error = cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking);
        if (error != cudaSuccess) {
            return attempt_end(attempt, ATTEMPT_NOT_MADE, "its stream cannot be made: %s",
                               cudaGetErrorString(error));
        }
        map_put(&handles->streams, key, created);
        *stream = created;
    }
    return true;
}

static LocalHandle *find_or_make(Handles *handles, const Step *step, Attempt *attempt) {
    uint64_t key = hash_number((uintptr_t)step->place.thread->process, step->handle) | 1;
    for (size_t i = 0; i < handles->handles.count; i++) {
        if (handles->handles.items[i].key == key) {
            return &handles->handles.items[i];
        }
    }
    LocalHandle *local = likeliest(handles, step->place.thread, true);
    if (local == NULL) {
        LocalHandle created = {0};
        if (!library_check(handles->library, handles->library->create(&created.handle),
                           "cudnnCreate", "a handle for it", attempt)) {
            return NULL;
        }
        VECTOR_PUSH(&handles->handles, created);
        local = &handles->handles.items[handles->handles.count - 1];
    }
    local->key = key;
    return local;
}

LocalHandle *handles_use(Handles *handles, const Step *step, Attempt *attempt) {
    LocalHandle *local = find_or_make(handles, step, attempt);
    if (local == NULL) {
        return NULL;
    }
    local->last_thread = step->place.thread;
    void *stream = NULL;
    if (!handles_stream(handles, step, step->stream, &stream, attempt) ||
        (stream != local->stream &&
         !library_check(handles->library, handles->library->set_stream(local->handle, stream),
                        "cudnnSetStream", "its stream", attempt))) {
        return NULL;
    }
    local->stream = stream;
    return local;
}
