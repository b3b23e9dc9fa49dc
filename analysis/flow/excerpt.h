// The text of selected calls and of those that they depend on, from which smaller logs are written.
#pragma once

#include <stdio.h>

#include "analysis/flow/dependencies.h"
#include "base/spool.h"

typedef struct {
    CallTag tag;
    bool selected;
    uint64_t offset, size;         // of its text
    size_t first_need, need_count; // among the excerpt's `needs`
} ExcerptCall;

typedef struct {
    CallText call;
    VECTOR(CallText) needs;
    CallText settler; // without text if there is none
} WaitingCall;

// Start with one that is zeroed but for its first three members.
typedef struct {
    Job *job;
    Selection *selection;
    bool (*wanted)(const Call *call); // narrows the selection; may be NULL

    VECTOR(ExcerptCall) calls; // in log order, after excerpt_finish
    uint64_t without_records;  // selected calls out of PyTorch's messages
    bool failed;
    Error error;

    VECTOR(uint64_t) needs; // each an `order`
    Spool text;
    Dependencies dependencies;
    VECTOR(WaitingCall) last; // a ring, for --last
    uint64_t seen, offered;
} Excerpt;

// For an Excerpt as context. Takes every call of the job, selected or not, with `keeps_raw` set in
// the visitor.
void excerpt_add(void *context, const Call *call);
bool excerpt_finish(Excerpt *excerpt);
void excerpt_free(Excerpt *excerpt);

// `chosen` has a flag for each call. Sets those of the calls that the chosen ones depend on.
void excerpt_add_needs(const Excerpt *excerpt, bool *chosen);
bool excerpt_read_text(Excerpt *excerpt, size_t index, Text *text);

// Writes calls one after another so that each is read back as it was. Zero it but for `out`.
typedef struct {
    FILE *out;
    uint64_t lines;
    bool has_arguments;
    Map process_by_id;
} LogWriter;

void log_writer_add(LogWriter *writer, const CallTag *tag, Slice text);
// Passes on that the calls were not logged by the sender, if that is so.
void log_writer_finish(LogWriter *writer, const Environment *environment);
void log_writer_free(LogWriter *writer);
