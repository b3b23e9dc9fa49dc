// Finds a cuDNN status in what a program printed.
#pragma once

#include "model/calls/call.h"

// Gives the first status in the text that is not success. That is a name, or a number
// as in "<unknown cudnn status: 5003>". Without one, `status` is left as it is.
bool status_in_text(Slice text, char status[STATUS_NAME_SIZE]);

// Whether some version of cuDNN has a status of this name.
bool status_is_known(Slice name);

// Whether it is an error code by which cudnn-frontend says that it found no engine for a graph.
static inline bool status_means_no_engine(const char *status) {
    return slice_is_any(slice_of(status),
                        "HEURISTIC_QUERY_FAILED|GRAPH_EXECUTION_PLAN_CREATION_FAILED");
}

bool text_names_cudnn(Slice text);
// A quick test that every line passes which names cuDNN and reports an error.
bool text_reports_on_cudnn(Slice text);
