// The one description of cuDNN's functions and legacy descriptors. See docs/architecture.md.
#pragma once

#include "base/slice.h"
#include "model/values/roles.h"

enum { API_MOST_ARGUMENTS = 40 };

typedef enum {
    CALL_COMPUTE,
    CALL_SEARCH,    // Find*: runs trials. A failure may be a probe
    CALL_QUERY,     // a failure may be a probe
    CALL_SETUP,     // handles, streams and descriptors
    CALL_BYSTANDER, // versions and error strings, which come between a call and its status
    CALL_INTERNAL,  // the library's own
} CallClass;

typedef enum {
    REISSUE_ARGUMENTS, // call it with the arguments of its row
    REISSUE_GRAPH,     // rebuild the execution plan and the variant pack
    REISSUE_IF_FAILED, // cudnnBackendFinalize: its descriptor is rebuilt where it failed
    REISSUE_CREATE_HANDLE,
    REISSUE_DESTROY_HANDLE,
    REISSUE_NEVER,      // it changes nothing, or the call that uses its descriptor rebuilds that
    REISSUE_IMPOSSIBLE, // it computes, but the log lacks what it computes
} Reissue;

typedef enum {
    ARGUMENT_HANDLE,
    ARGUMENT_STREAM,
    ARGUMENT_INT, // any 32-bit integer or enum
    ARGUMENT_SIZE,
    ARGUMENT_FLOAT,
    ARGUMENT_DOUBLE,
    ARGUMENT_INTS,        // a host array
    ARGUMENT_SCALAR,      // a host pointer to one number, such as alpha
    ARGUMENT_DESCRIPTOR,  // logged whole
    ARGUMENT_DESCRIPTORS, // an array, of which only the first is logged
    ARGUMENT_BLANK,       // a descriptor that the call fills in
    ARGUMENT_CREATED,     // a pointer to the descriptor that the call makes
    ARGUMENT_DESTROYED,
    ARGUMENT_BUFFER, // device memory
    ARGUMENT_RESULT, // host memory that the call writes
    ARGUMENT_NULL,   // reserved: cuDNN ignores it, and is given null
} ArgumentKind;

typedef struct ApiDescriptor ApiDescriptor;

typedef struct {
    ArgumentKind kind;
    const char *name; // as logged; "name|older" where versions differ
    // The value to use when the log lacks the field. Without one, the call cannot be reissued.
    const char *fallback;
    const char *type;   // its C type, or that of its items, where the log does not give it
    const char *length; // the argument that counts an array, or repeats a buffer's extent
    const ApiDescriptor *descriptor;
    Role role;
    Content content;
    // What sizes a buffer: a descriptor, a byte count, or an array that it is to hold. A field of a
    // descriptor is "descriptor.field". Names that no log has are added by replay/plan/derive.h.
    const char *extent;
    const char *type_from; // the descriptor that gives the type, where the extent is a byte count
    bool optional;         // null means something, so it is never given memory as an adaptation
    // The function that tells how many bytes this library needs here. Its arguments are taken
    // from this call's by name, and `query_result` names its result.
    const char *query, *query_result;
} ApiArgument;

typedef struct {
    const char *name;
    CallClass class;
    Reissue reissue;
    const char *kind; // of the operation, for a computing call
    const ApiArgument *arguments;
    size_t argument_count;
} ApiFunction;

// A function that fills in a descriptor, called with the fields that the log prints for it.
typedef struct {
    const char *function;
    // A field without which (in older versions) or with whose value (the default) it is not called.
    const char *depends_on, *default_value;
} ApiSetter;

struct ApiDescriptor {
    const char *type; // as logged
    const char *create, *destroy;
    // A descriptor that was never set prints 0 here.
    const char *set_marker;
    ApiSetter setters[6];
};

// NULL for a function without a row.
const ApiFunction *api_function(Slice name);
// All rows, for index 0 until NULL.
const ApiFunction *api_function_at(size_t index);
// The index of the argument that has one of `names`, or -1.
int api_argument_index(const ApiFunction *function, const char *names);
// The index of the descriptor that a setter fills in.
size_t api_setter_target(const ApiFunction *setter);
// The first of an argument's names.
Slice api_argument_name(const ApiArgument *argument);
