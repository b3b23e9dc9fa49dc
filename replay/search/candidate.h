// A log that may fail as the original does.
#pragma once

#include "replay/search/reduction.h"

typedef struct {
    FILE *log; // a temporary file; NULL if there could be none
    LogWriter writer;
    uint64_t limit_from_line; // where --free-memory starts to hold; 0 while that is not reached
    bool is_as_logged;        // so it has to be judged as the original was
    // Unless it is NULL, these values take the place of those of the log's call of this function.
    const GivenValues *resized;
    const Function *resized_function;
    FILE *relog;                                      // gets cuDNN's own log of the replay; or NULL
    uint64_t calls, computing_calls, limit_from_call; // set by candidate_try
    SavedFileList saved_files;                        // likewise
} Candidate;

Candidate candidate_begin(Reduction *reduction);
// The chosen calls of an excerpt. The limit on memory starts at the call of order `limit_from`.
Candidate candidate_of_calls(Reduction *reduction, Excerpt *excerpt, const bool *chosen,
                             uint64_t limit_from);
TryOutcome candidate_try(Reduction *reduction, Candidate *candidate);
// Makes it the best log so far.
void candidate_keep(Reduction *reduction, const Candidate *candidate);
void candidate_free(Candidate *candidate);

// A temporary file, or NULL with the reduction ended.
FILE *reduction_new_file(Reduction *reduction);
// Reads what has been written into such a file.
bool reduction_read_file(Reduction *reduction, FILE *file, Job *job, Selection *selection,
                         JobVisitor visitor);
