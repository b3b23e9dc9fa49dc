// One function of an exported program, which makes all the calls that share a recipe and a layout.
#pragma once

#include "replay/export/code.h"
#include "replay/verdict/judge.h"

// cuDNN asks for no more alignment than cudaMalloc gives.
enum { EXPORTED_ALIGNMENT = 256 };

typedef struct {
    bool strict, all_calls, limits_memory;
    uint64_t free_memory, limit_from;
} ExportOptions;

// What the routines of a program share. Zeroed but for `options`, it is empty.
typedef struct {
    const ExportOptions *options;
    Code values, plans; // definitions, which go before the routines
    Map values_by_masks, plan_by_key;
} Definitions;

typedef struct {
    Definitions *definitions;
    Code code; // its own, so that its names are too
    const char *name;
    const Step *step; // the first that it makes
    const uint64_t *addresses;
    const Recipe *recipe;
    const char *tolerated; // why a refusal is no failure, or NULL
    bool is_logged_call, under_pressure;
    int stream; // that a stream argument stands for

    Placements placements;
    VECTOR(const char *) buffers, sizes, slots; // the C expressions, by buffer index
} Routine;

// Adds the definition of the routine to `text`.
void routine_write(Routine *routine, Text *text);
// Whether the routine has a parameter for the slot of this buffer.
bool buffer_has_slot(const Buffer *buffer);

// "the log shows STATUS", with any doubt about that.
const char *routine_logged_failure(const Step *step, Arena *arena);

// For the writers of the two APIs.
void routine_write_legacy_call(Routine *routine);
void routine_write_graph_call(Routine *routine);
void routine_write_finalize(Routine *routine);

// The C condition under which it may be adapted, or NULL for never.
const char *routine_adapting_condition(Routine *routine);
// Declares the buffers. A graph's workspace is left to the caller.
void routine_place_buffers(Routine *routine);
void routine_fill_buffers(Routine *routine);
// Makes the call, whose result is then `status`, reports it and keeps its state.
void routine_make_call(Routine *routine, const char *arguments);
