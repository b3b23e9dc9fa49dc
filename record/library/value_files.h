// Names the files that hold this process's values, and keeps them within the limit. Any thread may
// call these.
#pragma once

#include "record/library/log_file.h"
#include "record/library/tensor_file.h"

// Both name the file in the log. Calls with the same index data share one.
void value_files_save_index(CallNumber call, const char *function, const FileEntries *entries);
// Files that were saved for a lesser reason make room for this one.
void value_files_save_call(CallNumber call, const char *function, const FileEntries *entries,
                           SaveReason reason);
// Tells the user why a call that should have been saved was not.
void value_files_report_no_room(const char *function, uint64_t bytes, SaveReason reason);

typedef enum { INDEX_TOO_LARGE, INDEX_TOO_MANY_IN_FLIGHT, INDEX_OVER_VALUES_LIMIT } IndexLoss;
// Says each reason only once.
void value_files_report_lost_index(IndexLoss reason);
