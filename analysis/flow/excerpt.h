// The text of selected calls and of those that they depend on, from which smaller logs are written.
#pragma once

#include <stdio.h>

#include "analysis/flow/dependencies.h"
#include "base/last_items.h"

typedef struct {
    CallTag tag;
    bool selected;
    uint64_t offset, size;         // of its text
    size_t first_need, need_count; // among the excerpt's `needs`
} ExcerptCall;

// A call that --last does not select, but which shows a selected failure to be a probe.
typedef struct {
    uint64_t failure; // the `order` of that failure
    ExcerptCall call;
} SettlingCall;

// Set the first three members, and zero the rest.
typedef struct {
    Job *job;
    Selection *selection;
    bool (*wanted)(const Call *call); // narrows the selection; may be NULL

    VECTOR(ExcerptCall) calls; // in log order, after excerpt_finish
    uint64_t without_records;  // selected calls that cuDNN did not log
    bool failed;
    Error error;

    VECTOR(uint64_t) needs; // each an `order`
    Spool text;
    Dependencies dependencies;
    uint64_t seen; // calls of the job

    // For --last.
    LastItems last;    // each is a call's needs and then the call, all as a tag, a size and text
    Text packed;       // one such item
    Map last_failures; // from a thread's index to the `order` of its last selected failure
    VECTOR(SettlingCall) settling;
    Arena arena;
} Excerpt;

// The context is an Excerpt. Pass every call of the job, selected or not, with `keeps_raw` set in
// the visitor.
void excerpt_add(void *context, const Call *call);
bool excerpt_finish(Excerpt *excerpt);
void excerpt_free(Excerpt *excerpt);

// `chosen` has a flag for each call. Sets those of the calls that the chosen ones depend on.
void excerpt_add_needs(const Excerpt *excerpt, bool *chosen);
bool excerpt_read_text(Excerpt *excerpt, size_t index, Text *text);

// Writes calls one after another so that each is read back as it was. Set `out`, and zero the rest.
typedef struct {
    FILE *out;
    uint64_t lines;
    bool has_arguments;
    Map process_by_id;
} LogWriter;

void log_writer_add(LogWriter *writer, const CallTag *tag, Slice text);
// If the calls come from a log that reduce --shapes made, adds the line that says so.
void log_writer_finish(LogWriter *writer, const Environment *environment);
void log_writer_free(LogWriter *writer);

// Use this in place of excerpt_finish to write all of the excerpt. With --last it needs no memory
// for each call. Gives the number of calls that were written, and sets `failed` on an error.
uint64_t excerpt_write(Excerpt *excerpt, LogWriter *writer);
