// A routine is one function of an exported program. It makes all the calls that have the same
// recipe and actions, and whose buffers have the same overlap and are aligned alike to 256 bytes.
#pragma once

#include "replay/actions/call_actions.h"
#include "replay/export/definitions.h"

// cuDNN asks for no more alignment than this. Calls that differ only beyond it pass the difference
// to their routine as an argument.
enum { ROUTINE_ALIGNMENT = 256 };

// The C expressions for a buffer.
typedef struct {
    const char *name, *size;
    bool is_resized; // its size is a variable
} RoutineBuffer;

typedef struct {
    const ApiDescriptor *type;
    const char *name;
} MadeDescriptor;

typedef struct {
    Definitions *definitions;
    const char *name;
    const ScheduledCall *call; // the first that it makes
    const char *tolerated;     // why a refusal is no failure, or NULL

    const Recipe *recipe; // the call's own, or its translation
    Code code;
    RoutineBuffer *buffers;
    const char *arguments; // of the call
    uint64_t block_bytes;  // 0 if it has no block

    // For the checks.
    const char *memory;   // the name of its CallMemory, once that is defined
    const char *unjudged; // why its results cannot be checked, or NULL

    // For the legacy API.
    VECTOR(MadeDescriptor) made; // which have to be destroyed
    Map descriptor_by_contents;
    bool reuses_descriptors; // a descriptor that has been made serves for an equal one
} Routine;

// What differs between the legacy API, the graph API and the calls that manage handles. Each
// function writes statements, and may be NULL. `prepare` or `bind` sets the routine's arguments.
typedef struct {
    void (*prepare)(Routine *routine, When other_engine);
    // Returns an expression for the size that cuDNN asks for.
    const char *(*needed_bytes)(Routine *routine, size_t buffer);
    void (*bind)(Routine *routine);
    void (*finish)(Routine *routine);
} RoutineKind;

// "the log shows STATUS", with any doubt about that.
const char *routine_logged_failure(const Step *step, Arena *arena);
// A C condition.
const char *routine_condition(Routine *routine, When when);
// Sets `buffers`, with the logged sizes and with identifiers that are safe whatever the names are.
void routine_name_buffers(Routine *routine);
