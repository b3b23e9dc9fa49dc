// What happened here when a call was reissued, before it is compared with the log.
#pragma once

#include "model/job/environment.h"

typedef enum {
    ATTEMPT_SUCCEEDED,
    ATTEMPT_STATUS,  // the logged function returned a failing status
    ATTEMPT_REFUSED, // a call that had to come before it did
    ATTEMPT_FAULT,   // the CUDA context broke
    ATTEMPT_CRASH,
    ATTEMPT_TIMEOUT,
    ATTEMPT_DIFFERS, // cuDNN's log of it is not the original's
    ATTEMPT_UNSOUND, // it returned success, and failed a check
    ATTEMPT_NOT_MADE,
} AttemptKind;

enum { DATA_NAME_SIZE = 32 };

// How the results on the sender's saved values compare with the sender's own.
typedef enum {
    SENDER_DID_NOT_FAIL, // as far as is known
    SENDER_FAILED_ALIKE,
    SENDER_FAILED_OTHERWISE,
    SENDER_FAILED_ALONE,
} SenderMatch;

typedef enum { BLAME_NONE, BLAME_UNKNOWN, BLAME_CUDNN, BLAME_INPUTS } Culprit;

typedef struct {
    Culprit culprit; // BLAME_NONE if there are no saved values to tell by
    char reason[384];
} Blame;

typedef struct {
    AttemptKind kind;
    char status[STATUS_NAME_SIZE];
    char reason[512]; // cuDNN's own, for a status
    char detail[1024];
    char data[DATA_NAME_SIZE]; // the stress data set that it failed on; else empty
    int cause; // the CUDA error of a fault, the wait status of a crash, or the check that fired
               // first
    uint64_t faulty_outputs; // a hash of the names of the outputs that failed a check
    // The call was given less workspace than this library needs, which may alone explain a status.
    bool short_of_workspace;
    bool found_no_engine; // for the graph of a message that names none
    bool translated;      // another function stood in for the logged one
    bool context_lost;    // the worker ends after it
    bool call_faulted;    // the context broke while this call, and no other, was running
    SenderMatch sender;
    Blame blame;
} Attempt;

// Sets the kind and the detail, and gives false.
bool attempt_end(Attempt *attempt, AttemptKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

typedef struct {
    uint64_t version;
    char library[512];
    Device device;
} Machine;

// Whether a call was logged by this cuDNN on this model of GPU. Unknown counts as no.
static inline bool machine_matches(const Machine *machine, uint32_t version, const Device *device) {
    return machine->version == version && device != NULL &&
           strcmp(machine->device.name, device->name) == 0;
}
