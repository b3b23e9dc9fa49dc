// Tells apart the records that cuDNN logs during one call, by the names in their headers.
#pragma once

#include "base/slice.h"

typedef enum {
    RECORD_OF_LOADING,   // cuDNN logs it as it loads a part of itself, before the call's own record
    RECORD_OF_EXECUTION, // it names the engine or holds the graph, and each repeat has it too
    RECORD_INTERNAL,
    RECORD_PUBLIC, // the call's own, its status, or a call that cuDNN makes itself
} RecordKind;

// `record` is as the callback gets it.
RecordKind record_kind_of(const char *record);
// cuDNN cuts a long record, which then has no trailer.
bool record_is_cut(const char *record);
