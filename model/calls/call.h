// One call of the application, with every record that belongs to it.
#pragma once

#include "base/memory.h"
#include "base/text.h"
#include "model/calls/function.h"
#include "parser/records/addresses.h"
#include "parser/records/fields.h"
#include "parser/records/record.h"
#include "parser/records/traceback.h"

enum { STATUS_NAME_SIZE = 80, TIME_SIZE = 32 };

#define STATUS_SUCCESS "CUDNN_STATUS_SUCCESS"
// The status of a call that a message shows to have failed, without saying how.
#define STATUS_UNKNOWN "unknown"

static inline const char *status_in_words(const char *status) {
    return strcmp(status, STATUS_UNKNOWN) == 0 ? "an error of unknown status" : status;
}

enum { DEVICE_NAME_SIZE = 128 };

typedef struct {
    char name[DEVICE_NAME_SIZE]; // empty before 9.14, which logs the capability at most
    int64_t capability;          // 900 for 9.0
    int64_t multiprocessors, driver;
    uint64_t memory;
} Device;

// There is one LogProcess for each file, label and process id. Processes and threads last as long
// as their job.
typedef struct {
    const char *file;
    uint64_t id, writer;
    size_t index;                    // among the processes of the job
    uint32_t version, other_version; // of cuDNN; the second is 0 unless it logged two
    const char *label;               // that stands before its lines, without time stamps; or NULL
    const Device *device;            // the first GPU that its records describe, or NULL
    bool has_recorder;               // its calls have the record that `record --light` adds
} LogProcess;

typedef struct {
    LogProcess *process;
    uint64_t id;
    size_t index; // among the threads of the job, for tables kept beside it
} LogThread;

// Identifies a call in a report, and stays valid after the Call has been freed.
typedef struct {
    uint64_t number, line;
    const Function *function;
    const LogThread *thread;
} CallPlace;

static inline bool places_equal(const CallPlace *one, const CallPlace *other) {
    return one->thread == other->thread && one->number == other->number;
}

static inline uint64_t place_key(const CallPlace *place) {
    return hash_number(place->thread->index, place->number);
}

typedef enum {
    PART_ARGUMENTS,
    PART_STATUS,
    PART_TRACEBACK,
    PART_NESTED,   // a call that the library made itself
    PART_PACK,     // the variant pack that the thread finalized last, for a call that is cut
    PART_RECORDED, // the recorder's own record, which is always the last part
} PartKind;

typedef struct {
    PartKind kind;
    const Function *function;
    RecordLevel level;
    uint64_t number, line;
    bool cut;
    uint8_t size_limit;  // as in a Record
    size_t offset, size; // of its body in the call's text
} CallPart;

// Where a status came from. A later source in this list overrides an earlier one.
typedef enum {
    STATUS_NOT_LOGGED,
    STATUS_FROM_MESSAGE,
    STATUS_FROM_TRACEBACK,
    STATUS_FROM_ERROR_STRING,
    STATUS_FROM_RECORD,
    STATUS_FROM_RECORDER, // which saw the call return
} StatusSource;

typedef enum {
    ORIGIN_LOG,
    ORIGIN_MESSAGE,                   // a framework's, about this call
    ORIGIN_MESSAGE_WITHOUT_DIRECTION, // about this call or one of its two siblings
    ORIGIN_FRONTEND,                  // the log of cudnn-frontend
} CallOrigin;

// What is known of a call that is not from cuDNN's log. It lasts as long as its job.
typedef struct {
    const char *source;   // such as "XLA's message"
    const char *doubt;    // a sentence on why the call need not have failed, or NULL
    const char *reason;   // that the source gives for the failure, or NULL
    const Device *device; // the GPU that the source names, or NULL
} CallReport;

// The values of a call that no record holds: one that a framework's message describes, or one that
// reduce has resized. They have to outlive the call and its copies.
typedef struct {
    const Argument *arguments;
    const struct CallValues *values; // NULL if the arguments are all that there is
    uint64_t hash;                   // equal for equal values
    const LoggedAddress *addresses;  // by the `address_index` of the arguments
    size_t address_count;
} GivenValues;

typedef struct Call {
    CallPlace place;
    CallOrigin origin;
    const GivenValues *given; // takes the place of its records; or NULL
    const CallReport *report; // NULL for ORIGIN_LOG

    uint32_t version;                          // 0 if it is not known
    char time[TIME_SIZE], end_time[TIME_SIZE]; // of its first and last record; empty if lost
    uint64_t handle, stream;
    Tf32Override tf32_override;
    uint32_t gpu; // as in a Trailer
    StatusSource status_source;
    char status[STATUS_NAME_SIZE];
    uint64_t status_line;
    VECTOR(CallPart) parts; // in log order; the first is the record that opened the call
    Text text;
    // This is filled only if the reader asked for it. It holds the call's records as cuDNN wrote
    // them, the cudnnGetErrorString that gave its status, and any variant pack that was taken from
    // an earlier record.
    Text raw;
    size_t borrowed_size; // of that pack, at the start

    bool after_gap;          // records of its thread may be missing before it
    bool reached_size_limit; // cuDNN cut one of its records
    bool has_recorded_facts; // the recorder's record holds more than a status; see recorded.h

    // For the assembler.

    bool open;
    bool unpaired_trial; // a search whose last trial ran on a private stream
    struct Call *next, *previous;
} Call;

void call_add_part(Call *call, PartKind kind, const Function *function, const Record *record);
// Sets the call's status, unless it already has one from the same source or a better one.
void call_offer_status(Call *call, StatusSource source, Slice status, uint64_t line);
void call_copy(Call *to, const Call *from);
// Empties the call and keeps its memory.
void call_clear(Call *call);
void call_free(Call *call);

static inline Slice call_part_body(const Call *call, const CallPart *part) {
    return (Slice){text_string(&call->text) + part->offset, part->size};
}

// Returns false if the log has only a traceback or a status record of the call.
static inline bool call_has_arguments(const Call *call) {
    return call->parts.items[0].kind == PART_ARGUMENTS;
}

// Whether it counts among the application's calls.
static inline bool call_is_counted(const Call *call) {
    return call_has_arguments(call) && call->place.function->class != CALL_INTERNAL;
}

static inline bool call_computes(const Call *call) {
    return call_has_arguments(call) && call->place.function->class == CALL_COMPUTE;
}

static inline bool call_failed(const Call *call) {
    return call->status_source != STATUS_NOT_LOGGED &&
           memcmp(call->status, STATUS_SUCCESS, sizeof STATUS_SUCCESS) != 0;
}

// The record that `record --light` adds to a call, or NULL.
static inline const CallPart *call_recorded_part(const Call *call) {
    const CallPart *last = &call->parts.items[call->parts.count - 1];
    return last->kind == PART_RECORDED ? last : NULL;
}

// Whether it is a cudnnBackendFinalize of this type of descriptor, and did not fail.
bool call_finalized(const Call *call, const char *type);
// Whether the log shows it to have made an execution plan.
bool call_made_plan(const Call *call);

// These give NULL if there is no such part.
const CallPart *call_last_part(const Call *call, PartKind kind);
const CallPart *call_last_holding(const Call *call, RecordContent content);

// Equal for calls that differ only in addresses, streams and outcome. `addresses` is refilled with
// those of the arguments, and then those of a borrowed variant pack.
uint64_t call_hash(const Call *call, AddressList *addresses);

// The fields as they were logged, for printing them. What they mean is in the call's Computation.
// Both trees point into the call. Without arguments the tree is empty.
const FieldTree *call_parse_part(const Call *call, const CallPart *part, Arena *arena);
const FieldTree *call_parse_arguments(const Call *call, Arena *arena);

// The text of the last JSON record of its graph; empty if there is none or it is cut.
Slice call_graph_json(const Call *call, Arena *arena);

// Zeroed, it stands before the first message of a call's tracebacks.
typedef struct {
    TracebackMessage message; // its `line` is counted in the file
    Slice unread;
    size_t next_part;
} TracebackCursor;

bool call_next_message(const Call *call, TracebackCursor *cursor);
// Whether its tracebacks hold more than notices, which bear the status of success.
bool call_has_warning(const Call *call);
// The message that tells most about why cuDNN returned `status`.
bool call_find_reason(const Call *call, const char *status, TracebackMessage *message);
