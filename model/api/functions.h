// The one description of cuDNN's functions and legacy descriptors. See docs/architecture.md.
#pragma once

#include "model/api/function_row.h"

// NULL for a function without a row.
const ApiFunction *api_function(Slice name);
// All rows, for index 0 until NULL.
const ApiFunction *api_function_at(size_t index);

// The public name of the function that wrote a record: cudnnCTCLoss for cudnnCTCLossInternal.
Slice api_public_name(Slice logged_name, Slice body);

// What one of the library's own records holds.
typedef enum {
    HOLDS_NOTHING_USED,
    HOLDS_EXECUTED_ENGINE, // the engine of an execution, and for a convolution its graph
    HOLDS_LEGACY_ENGINE,   // the same in older versions, for a legacy call only
    HOLDS_GRAPH_JSON,
    HOLDS_REFUSED_ENGINES, // why the heuristics passed over each engine
    HOLDS_RECORDED_FACTS,  // it is the recorder's record, and not cuDNN's
} RecordContent;

// What follows from cuDNN's regular names, also for a function that has no row.
typedef struct {
    CallClass class;
    RecordContent holds;
    bool is_alias;          // functions of other names log under this one
    bool has_status_record; // in 9.x a second record gives its status
    bool creates_descriptor, destroys_descriptor;
} NameTraits;

NameTraits api_name_traits(Slice name);
