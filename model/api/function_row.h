// What a row of the function tables holds. See docs/architecture.md.
#pragma once

#include "model/values/edit.h"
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
    bool has_fallback;
    int fallback;
    const char *type;   // its C type, or that of its items, where the log does not give it
    const char *length; // the argument that counts an array, or repeats a buffer's extent
    const ApiDescriptor *descriptor;
    Role role;
    Content content;
    // What sizes a buffer: a descriptor, a byte count, or an array that it is to hold. A field of a
    // descriptor is "descriptor.field". The row's `complete` adds the names that no log has.
    const char *extent;
    const char *type_from; // the descriptor that gives the type, where the extent is a byte count
    bool optional;         // null means something, so it is never given memory as an adaptation
    // The scalar, such as beta, by which an output's earlier contents are added to the result.
    const char *blended_by;
    // The function that tells how many bytes this library needs here. Its arguments are taken
    // from this call's by name, and `query_result` names its result.
    const char *query, *query_result;
} ApiArgument;

// What only a few functions do.
enum {
    FUNCTION_NAMES_STATUS = 1 << 0,      // its argument is the status of an earlier call
    FUNCTION_SETS_STREAM = 1 << 1,       // of a handle
    FUNCTION_COUNTS_ALGORITHMS = 1 << 2, // a search calls it too
    FUNCTION_POPULATES_CUDA_GRAPH = 1 << 3,
    FUNCTION_UPDATES_CUDA_GRAPH = 1 << 4,
    FUNCTION_USES_CUDA_GRAPH = FUNCTION_POPULATES_CUDA_GRAPH | FUNCTION_UPDATES_CUDA_GRAPH,
    // In 7.x it makes a tensor descriptor for each time step, asks for sizes and destroys them.
    FUNCTION_DESCRIBES_STEPS = 1 << 5,
    FUNCTION_PART_OF_STEPS = 1 << 6,      // it is one of the calls that such a function makes
    FUNCTION_BACKWARD = 1 << 7,           // its tensors src and dest are the forward call's y and x
    FUNCTION_TRAINS = 1 << 8,             // a forward call that keeps what the backward call needs
    FUNCTION_GIVES_VERSION_PART = 1 << 9, // the major or minor version, or the patch level
    // It takes gradients out of the reserve space, which has no digest and can hide a NaN.
    FUNCTION_READS_KEPT_GRADIENTS = 1 << 10,
};

typedef enum {
    DIRECTION_NONE,
    DIRECTION_FORWARD,
    DIRECTION_BACKWARD_DATA,
    DIRECTION_BACKWARD_FILTER,
} Direction;

// The values of a function's `algo` argument.
typedef struct {
    const char *type; // its enum
    int count;
    unsigned atomic; // a bit for each algorithm that sums with atomics
    // The query that ranks them, and how it names the function's arguments, for edit_rename.
    const char *ranking, *ranking_names;
} ApiAlgorithms;

// Another function, and how this one's arguments become that one's.
typedef struct {
    const char *function; // NULL for none
    ArgumentEdit *edit;
    // For a successor: what the user is told, and the first major version that needs it.
    const char *note;
    int dropped_in;
} ApiDerivation;

// Public functions that the library calls itself, and logs as if the application had.
typedef struct {
    const char *functions;   // "first|second"
    size_t most;             // how often one outer call makes each of them
    uint32_t before_version; // 0 if every version does
} ApiNesting;

typedef struct {
    const char *name;
    CallClass class;
    Reissue reissue;
    const char *kind; // of the operation, for a computing call
    const ApiArgument *arguments;
    size_t argument_count;

    unsigned flags;
    Direction convolves;             // for a computing call
    const ApiAlgorithms *algorithms; // or NULL
    // Whether it adds in an order that changes from run to run, whatever its algorithm; or NULL.
    bool (*sums_atomically)(const Argument *arguments);
    ArgumentEdit *complete;  // adds what the log leaves out; or NULL
    ApiDerivation forward;   // the call that makes the state which this one reads
    ApiDerivation successor; // what to call in a library that has dropped this function
    ApiNesting nests;        // for a search, the function that it runs as a trial
    // The name that it logs under, if that is not its own. Where two functions share one, a
    // record that holds one of the texts in `marker` ("first|second") is this function's.
    const char *logged_as, *marker;
} ApiFunction;

// A function that fills in a descriptor, called with the fields that the log prints for it.
typedef struct {
    const char *function;
    // The setter is called only if this field is there, which in older versions it is not.
    const char *depends_on;
    // It is not called either if the field has its default value.
    bool has_default;
    int default_value;
    bool needs_handle;      // even where the call that uses the descriptor takes none
    bool has_random_states; // it is given the states of dropout's generator
} ApiSetter;

struct ApiDescriptor {
    const char *type; // as logged
    const char *create, *destroy;
    // A descriptor that was never set prints 0 here.
    const char *set_marker;
    ApiSetter setters[6];
    ArgumentEdit *complete; // adds what the log leaves out; or NULL
    bool holds_sizes;       // so its call's tensors cannot be resized alone
};

// The index of the argument that has one of `names`, or -1.
int api_argument_index(const ApiFunction *function, const char *names);
// The index of the descriptor that a setter fills in.
size_t api_setter_target(const ApiFunction *setter);
// The first of an argument's names.
Slice api_argument_name(const ApiArgument *argument);
// A buffer's role in a call with these arguments. An output that is blended is also read.
Role api_argument_role(const ApiArgument *buffer, const Argument *arguments);
// The arguments with what `complete` adds, which may be NULL. The result lives in the arena.
const Argument *api_complete(ArgumentEdit *complete, const Argument *arguments, Arena *arena,
                             Assumptions *assumptions);
