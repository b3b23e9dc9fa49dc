#include "record/library/cudnn.h"

#include <stdio.h>
#include <string.h>

#include "record/library/symbols.h"

enum { MOST_CUDNNS = 4, TRACEBACKS = 1 << SEVERITY_ERROR | 1 << SEVERITY_WARNING };

static Cudnn cudnns[MOST_CUDNNS];
static size_t cudnn_count;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local struct {
    RecordListener *listener;
    void *context;
    unsigned own_calls;
    bool is_setting_mask;
} this_thread;

void cudnn_listen(RecordListener *listener, void *context) {
    this_thread.listener = listener;
    this_thread.context = context;
}

void cudnn_begin_own_calls(void) {
    this_thread.own_calls++;
}

void cudnn_end_own_calls(void) {
    this_thread.own_calls--;
}

// This is what cuDNN does for a program that sets a mask and no callback.
static void print_record(int severity, const char *record) {
    const char *marks = severity == SEVERITY_INFO      ? "Ii"
                        : severity == SEVERITY_WARNING ? "Ww"
                                                       : "Ee";
    flockfile(stderr);
    for (const char *line = record; *line != '\0'; line += strlen(line) + 1) {
        fprintf(stderr, "%s%c! %s\n", line == record ? "\n" : "", marks[line != record], line);
    }
    fputc('\n', stderr);
    funlockfile(stderr);
}

static void on_record(int severity, void *context, const void *details, const char *record) {
    Cudnn *cudnn = context;
    if (this_thread.is_setting_mask) {
        return;
    }
    RecordListener *listener = this_thread.listener;
    if (this_thread.own_calls == 0 && (cudnn->program.mask >> severity & 1) != 0) {
        // If the program's callback calls cuDNN, those records are not the open call's.
        this_thread.listener = NULL;
        CudnnCallback *callback = cudnn->program.callback;
        if (callback != NULL) {
            callback(severity, cudnn->program.context, details, record);
        } else {
            print_record(severity, record);
        }
        this_thread.listener = listener;
    }
    if (listener != NULL) {
        listener(this_thread.context, severity, record);
    }
}

// The caller holds the lock.
static int apply_mask(Cudnn *cudnn) {
    unsigned mask = TRACEBACKS | cudnn->program.mask;
    this_thread.is_setting_mask = true;
    int status = cudnn->set_callback(cudnn->logging_calls > 0 ? mask | 1 << SEVERITY_INFO : mask,
                                     cudnn, on_record);
    this_thread.is_setting_mask = false;
    return status;
}

void cudnn_start_logging(Cudnn *cudnn) {
    pthread_mutex_lock(&cudnn->lock);
    if (cudnn->logging_calls++ == 0) {
        apply_mask(cudnn);
    }
    pthread_mutex_unlock(&cudnn->lock);
}

void cudnn_stop_logging(Cudnn *cudnn) {
    pthread_mutex_lock(&cudnn->lock);
    if (cudnn->logging_calls > 0 && --cudnn->logging_calls == 0) {
        apply_mask(cudnn);
    }
    pthread_mutex_unlock(&cudnn->lock);
}

// From version 9, errors are always on, and each severity switches on the graver ones.
static unsigned mask_in_effect(const Cudnn *cudnn, unsigned asked) {
    unsigned mask = asked & (TRACEBACKS | 1 << SEVERITY_INFO);
    if (cudnn->version >= 90000) {
        mask |= mask >> SEVERITY_INFO != 0 ? TRACEBACKS : 1 << SEVERITY_ERROR;
    }
    return mask;
}

int cudnn_set_program_callback(Cudnn *cudnn, const CallArguments *arguments) {
    pthread_mutex_lock(&cudnn->lock);
    cudnn->program.mask = 0;
    cudnn->program.context = word_pointer(arguments->words[1]);
    cudnn->program.callback = (CudnnCallback *)word_pointer(arguments->words[2]);
    cudnn->program.mask = mask_in_effect(cudnn, (unsigned)arguments->words[0]);
    int status = apply_mask(cudnn);
    pthread_mutex_unlock(&cudnn->lock);
    return status;
}

int cudnn_get_program_callback(Cudnn *cudnn, void *real, const CallArguments *arguments) {
    int status = call_with_arguments(real, arguments);
    if (status == 0) {
        *(unsigned *)word_pointer(arguments->words[0]) = cudnn->program.mask;
        *(void **)word_pointer(arguments->words[1]) = cudnn->program.context;
        *(CudnnCallback **)word_pointer(arguments->words[2]) = cudnn->program.callback;
    }
    return status;
}

// Only the forking thread lives on in a child, and it was not inside cuDNN.
static void reset_in_child(void) {
    pthread_mutex_init(&list_lock, NULL);
    for (size_t i = 0; i < cudnn_count; i++) {
        pthread_mutex_init(&cudnns[i].lock, NULL);
        cudnns[i].logging_calls = 0;
    }
}

static Cudnn *find_or_add(const Cudnn *found) {
    for (size_t i = 0; i < cudnn_count; i++) {
        if (cudnns[i].version == found->version) {
            return &cudnns[i];
        }
    }
    if (cudnn_count == 0) {
        pthread_atfork(NULL, NULL, reset_in_child);
    }
    return cudnn_count < MOST_CUDNNS ? memcpy(&cudnns[cudnn_count++], found, sizeof *found) : NULL;
}

#define FIND(member, name) *(void **)&found.member = symbol_beside(function, name)

Cudnn *cudnn_of_function(const void *function) {
    size_t (*get_version)(void) = (size_t(*)(void))symbol_beside(function, "cudnnGetVersion");
    Cudnn found = {.lock = PTHREAD_MUTEX_INITIALIZER};
    FIND(set_callback, "cudnnSetCallback");
    FIND(status_name, "cudnnGetErrorString");
    FIND(create_descriptor, "cudnnBackendCreateDescriptor");
    FIND(set_attribute, "cudnnBackendSetAttribute");
    FIND(get_attribute, "cudnnBackendGetAttribute");
    FIND(finalize, "cudnnBackendFinalize");
    FIND(destroy_descriptor, "cudnnBackendDestroyDescriptor");
    if (get_version == NULL || found.set_callback == NULL || found.status_name == NULL) {
        return NULL;
    }
    cudnn_begin_own_calls();
    found.version = get_version();
    cudnn_end_own_calls();

    pthread_mutex_lock(&list_lock);
    size_t count = cudnn_count;
    Cudnn *cudnn = find_or_add(&found);
    bool is_new = cudnn_count > count;
    pthread_mutex_unlock(&list_lock);
    if (is_new) {
        pthread_mutex_lock(&cudnn->lock);
        apply_mask(cudnn);
        pthread_mutex_unlock(&cudnn->lock);
    }
    return cudnn;
}
