// Reads cudnn-frontend's own log (CUDNN_FRONTEND_LOG_INFO) into the calls that it shows.
#pragma once

#include "model/sources/described_call.h"
#include "model/sources/frontend_lines.h"
#include "model/sources/frontend_notes.h"

#define FRONTEND_LABEL "[cudnn_frontend]"

// Zeroed but for `out` and `notes`, it is empty.
typedef struct {
    Descriptions *out; // gets one call for each execution, and for each graph that shows none
    FrontendNotes *notes;

    bool has_label;     // some line had the frontend's label
    bool awaits_quoted; // ONNX Runtime has announced a graph, which is a part of its message
    // The graph that was validated last is read once its tensors have been created.
    Text json;
    uint64_t json_line;
    Creations creations;
    struct FrontendEntry *building, *named; // the latest graph; the one that "Executing gid" names
    VECTOR(struct FrontendEntry *) entries;
    Map by_hash, by_gid, by_tag, calls;
    DescribedCall *running;   // its "Executed" line has not come yet
    VECTOR(TensorNote) dumps; // for the next execution
    Arena dump_arena;
    uint64_t unattributed, first_unattributed_line, first_unkept_line;
} FrontendLog;

// Give it every line that is not cuDNN's.
void frontend_log_add_line(FrontendLog *log, uint64_t line, Slice text);
// Adds the last calls, and frees the reader.
void frontend_log_finish(FrontendLog *log);
