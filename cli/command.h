// The commands, and what they are given.
#pragma once

#include "model/job/job.h"
#include "record/options.h"
#include "replay/protocol/options.h"

// The exit codes are a contract; docs/commands.md has their meaning.
typedef enum {
    EXIT_DONE = 0,
    EXIT_CALL_FAILED = 1,
    EXIT_DIFFERENT = 1,
    EXIT_NOTHING_TO_REDUCE = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_NO_GPU = 3,
    EXIT_INCOMPLETE = 4,
} ExitCode;

typedef struct {
    VECTOR(const char *) logs;
    // For the reader of a page: the version, the command and the options that name no file.
    Text origin;
    Selection *selection;
    bool json, html, raw, brief, indent, shapes, all, dry_run, help;
    const char *kernels_path, *relog_path, *errata_path, *format, *output_path;
    ReplayOptions replay;
    VECTOR(const char *) libraries;
    bool unique, seeks_threshold;
    RecordOptions record;
    uint64_t limit_from_call; // 0 if it is not given
} Arguments;

typedef enum {
    FOR_SUMMARY = 1,
    FOR_DUMP = 2,
    FOR_REPLAY = 4,
    FOR_DIFF = 8,
    FOR_EXPORT = 16,
    FOR_REDUCE = 32,
    FOR_RECORD = 64,
} CommandBit;

typedef struct {
    const char *name;
    CommandBit bit;
    const char *usage; // what follows the options; NULL for "LOG..."
    const char *purpose;
    const char *examples;
    ExitCode (*run)(const Arguments *arguments);
} Command;

extern const Command command_summary, command_dump, command_diff, command_replay, command_reduce,
    command_export, command_record;

// Writes "cudnnlog: MESSAGE" to stderr, with the message made printable.
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

// For a command whose output has no place for it.
void complain_of_damage(const Job *job);

// Shows on stderr how far a long read is; NULL if that is no terminal.
JobProgress *progress_on_terminal(void);
// Shows on stderr, which has to be a terminal, how far a sweep is.
void progress_of_sweep(size_t operation, size_t total, size_t choices);
void progress_clear(void);
