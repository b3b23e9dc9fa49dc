// A call that something other than cuDNN's own log describes.
#pragma once

#include "model/calls/call.h"

enum { DIRECTIONS = 3 };

typedef struct {
    const char *function;
    const GivenValues *given;
    CallOrigin origin;
    CallReport report;
    char status[STATUS_NAME_SIZE]; // empty if the text does not tell how the call ended
    uint64_t line, status_line;
    uint32_t version; // of cuDNN, or 0
} DescribedCall;

// The calls belong to an arena.
typedef VECTOR(const DescribedCall *) DescribedCalls;

// What the readers of messages are given, and what they fill.
typedef struct {
    Arena *arena; // has to outlive the calls
    DescribedCalls calls;
    void *context;
    void (*on_damage)(void *context, uint64_t line, const char *message);
} Descriptions;

// Keeps a copy of the call in the arena, and gives that.
DescribedCall *descriptions_add(Descriptions *descriptions, const DescribedCall *call);

// Adds a convolution's directions as alternatives, the likeliest first. `given` and `functions`
// have the forward call, the data gradient and the filter gradient. `likeliest` is an index into
// them, or -1 if nothing points to any.
void descriptions_add_directions(Descriptions *descriptions, DescribedCall call,
                                 const GivenValues *const given[DIRECTIONS],
                                 const char *const functions[DIRECTIONS], int likeliest);
// The direction that a line of a traceback points to, or -1.
int direction_in_text(Slice text);

void described_call_set_status(DescribedCall *call, Slice status);
static inline bool described_call_failed(const DescribedCall *call) {
    return call->status[0] != '\0' && strcmp(call->status, STATUS_SUCCESS) != 0;
}

// Its number and thread are left to the caller. The described call has to outlive it.
void described_call_fill(const DescribedCall *described, FunctionNames *names, Call *call);
