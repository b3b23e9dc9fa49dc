// Which calls a command works on: --calls, --kind, --last, --match, --process and --thread.
#pragma once

#include "base/error.h"
#include "model/computation/catalog.h"

typedef struct Selection Selection;

// Selects everything until it is narrowed. A call has to meet every condition.
Selection *selection_new(void);
void selection_free(Selection *selection);

// "120-180,200"; a range may leave out either end.
bool selection_set_calls(Selection *selection, const char *ranges, Error *error);
bool selection_set_match(Selection *selection, const char *pattern, Error *error);
// "attention,convolution_forward": kinds of operations, or some of their words.
bool selection_set_kinds(Selection *selection, const char *kinds, Error *error);
void selection_set_last(Selection *selection, uint64_t computing_calls);
void selection_set_process(Selection *selection, uint64_t process);
void selection_set_thread(Selection *selection, uint64_t thread);
bool selection_is_everything(const Selection *selection);

// The N of --last, or 0.
uint64_t selection_last(const Selection *selection);
// Whether the call meets every condition, though with --last later ones may push it out.
bool selection_admits(Selection *selection, const Call *call, Catalog *catalog, bool with_file);

// Whether the call is to be used now. With --last the answer is always no: the last calls are kept,
// on disk if they are many, and come out of selection_take_kept once the log has ended.
bool selection_offer(Selection *selection, const Call *call, Catalog *catalog, bool with_file);
// Gives the next kept call, which is valid until the next is taken; or NULL after the last.
const Call *selection_take_kept(Selection *selection);
// Returns false if calls could not be kept or read back.
bool selection_check(const Selection *selection, Error *error);
// Returns false, and says what the log does have, if the selection has left out every call.
bool selection_check_not_empty(const Selection *selection, Error *error);
// Forgets the kept calls, to select from another job.
void selection_rewind(Selection *selection);
