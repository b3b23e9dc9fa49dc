// Where and when a job ran, as far as its records tell.
#pragma once

#include "model/calls/call.h"

enum { FAILING_DATA_SIZE = 32 };

// Whether the log is one that reduce had cuDNN write, and of what kind of failure.
typedef enum {
    REMADE_NOT,
    REMADE_AS_LOGGED,
    REMADE_UNLOGGED,
    REMADE_FROM_MESSAGE,
    REMADE_KINDS
} Remade;
// The last line of such a log. Stored logs have these, so they never change.
extern const char *const remade_marks[REMADE_KINDS];
// The first line of a log that reduce made from a failure on stress data starts with this, and ends
// with the name of the data. It never changes either.
extern const char failing_data_mark[];

// Zeroed, it is empty.
typedef struct {
    VECTOR(uint32_t) versions;
    VECTOR(Device *) devices;
    VECTOR(LogProcess *) processes;
    VECTOR(LogThread *) threads;
    char first_time[TIME_SIZE], last_time[TIME_SIZE];
    uint64_t warned_calls; // with a warning, and no failure
    Remade remade;
    char failing_data[FAILING_DATA_SIZE]; // the name after failing_data_mark, or empty
    // What described the first call that cuDNN did not log, such as "XLA's message"; or NULL.
    const char *other_source;
    bool has_records;    // some call is from cuDNN's own log
    bool has_arguments;  // of any call; at log levels 1 and 2 there are none
    bool records_status; // there is a status, an error string or a traceback somewhere

    Arena lasting, scratch;
    Map process_by_key, described_handles, label_by_writer;
} Environment;

// A new thread, in the process that this file and id stand for. `file` has to outlive it.
const LogThread *environment_add_thread(Environment *environment, const char *file,
                                        const Trailer *ids);
void environment_add_label(Environment *environment, uint64_t writer, Slice text);
void environment_add_call(Environment *environment, const Call *call);
void environment_add_text(Environment *environment, Slice line);
// False if the times are missing.
bool environment_seconds(const Environment *environment, double *seconds);
void environment_free(Environment *environment);

// A logged time as seconds since 1970, as if it were UTC.
bool time_in_seconds(const char *text, double *seconds);

// "NVIDIA H200 (sm_90, 139.8 GiB, CUDA driver 13.0)"
void device_format(Text *text, const Device *device);
// "cuDNN 9.19.0 on NVIDIA H200 (...)"
void environment_format(Text *text, const Environment *environment);
