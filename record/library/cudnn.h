// A cuDNN in the recorded process, and its logging. There is one mask and one callback for the
// whole process, and they are shared with the program.
#pragma once

#include <pthread.h>

#include "record/library/functions.h"

enum { SEVERITY_ERROR = 1, SEVERITY_WARNING = 2, SEVERITY_INFO = 3 };

// Each line of `record` ends with a NUL, and an empty line ends the record.
typedef void RecordListener(void *context, int severity, const char *record);
typedef void CudnnCallback(int severity, void *context, const void *details, const char *record);

typedef struct {
    size_t version;
    const char *(*status_name)(int status);
    int (*create_descriptor)(int type, void **descriptor);
    int (*set_attribute)(void *descriptor, int name, int type, int64_t count, const void *items);
    int (*get_attribute)(void *descriptor, int name, int type, int64_t room, int64_t *count,
                         void *items);
    int (*finalize)(void *descriptor);
    int (*destroy_descriptor)(void *descriptor);

    int (*set_callback)(unsigned mask, void *context, CudnnCallback *callback);
    pthread_mutex_t lock;
    unsigned logging_calls; // how many calls want their arguments logged
    struct {
        _Atomic unsigned mask;
        void *_Atomic context;
        CudnnCallback *_Atomic callback;
    } program;
} Cudnn;

// The cuDNN that has this function, with its tracebacks switched on. NULL if there is none.
Cudnn *cudnn_of_function(const void *function);

// Gives the records that cuDNN logs on this thread to `listener`, which may be NULL.
void cudnn_listen(RecordListener *listener, void *context);
// The program's callback does not get the records of the calls that are made between these two.
void cudnn_begin_own_calls(void);
void cudnn_end_own_calls(void);
// Arguments are logged, on every thread, as long as there were more starts than stops.
void cudnn_start_logging(Cudnn *cudnn);
void cudnn_stop_logging(Cudnn *cudnn);

// These stand in for cudnnSetCallback and cudnnGetCallback.
int cudnn_set_program_callback(Cudnn *cudnn, const CallArguments *arguments);
int cudnn_get_program_callback(Cudnn *cudnn, void *real, const CallArguments *arguments);
