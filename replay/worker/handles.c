#include "replay/worker/handles.h"

#include <cuda_runtime_api.h>

LocalHandle *handles_slot(Handles *handles, int slot) {
    while (handles->slots.count <= (size_t)slot) {
        VECTOR_PUSH(&handles->slots, (LocalHandle){0});
    }
    return &handles->slots.items[slot];
}

void handles_release(Handles *handles, int slot) {
    LocalHandle *local = handles_slot(handles, slot);
    if (local->handle != NULL) {
        handles->library->destroy(local->handle);
    }
    *local = (LocalHandle){0};
}

bool handles_stream(Handles *handles, int number, void **stream, Attempt *attempt) {
    if (number < BUILT_IN_STREAMS) {
        void *const built_in[BUILT_IN_STREAMS] = {NULL, cudaStreamLegacy, cudaStreamPerThread};
        *stream = built_in[number];
        return true;
    }
    if (handles->streams[number] == NULL) {
        cudaStream_t created = NULL;
        cudaError_t error = cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking);
        if (error != cudaSuccess) {
            return attempt_end(attempt, ATTEMPT_NOT_MADE, "its stream cannot be made: %s",
                               cudaGetErrorString(error));
        }
        handles->streams[number] = created;
    }
    *stream = handles->streams[number];
    return true;
}

LocalHandle *handles_use(Handles *handles, int slot, int stream, Attempt *attempt) {
    Library *library = handles->library;
    LocalHandle *local = handles_slot(handles, slot);
    LocalHandle wanted = {.handle = local->handle};
    if (wanted.handle == NULL && !library_check(library, library->create(&wanted.handle),
                                                "cudnnCreate", "a handle for it", attempt)) {
        return NULL;
    }
    local->handle = wanted.handle;
    if (!handles_stream(handles, stream, &wanted.stream, attempt) ||
        (wanted.stream != local->stream &&
         !library_check(library, library->set_stream(local->handle, wanted.stream),
                        "cudnnSetStream", "its stream", attempt))) {
        return NULL;
    }
    *local = wanted;
    return local;
}
