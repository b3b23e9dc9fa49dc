// What cudnn-frontend's log tells of a graph and cuDNN's own log does not: the names that the
// program gave to its tensors, and the sequence lengths and ragged offsets that it ran with.
#pragma once

#include "model/computation/problem.h"

// At most this many numbers of a dump are kept.
enum { LONGEST_DUMP = 4096 };

typedef struct {
    int64_t uid;
    const char *name;
    uint64_t elements;
    Integers first, last; // the values that were dumped; empty if there were none
    uint64_t dumps;
} TensorNote;

typedef struct GraphNote {
    TensorNote *tensors; // those on the device
    size_t count;
    bool is_ambiguous; // graphs of these uids and sizes have different names
} GraphNote;

// Zeroed, it is empty. The notes belong to an arena.
typedef struct {
    Map by_key;
} FrontendNotes;

// `names` has one for each of the graph's tensors. Graphs that look alike share a note.
GraphNote *frontend_notes_add(FrontendNotes *notes, const Graph *graph, const char *const *names,
                              Arena *arena);
// NULL if there is none.
TensorNote *graph_note_tensor(const GraphNote *note, int64_t uid);
// The note of the graph that has the problem's tensors, whichever log the problem is from; or NULL.
const GraphNote *frontend_notes_find(const FrontendNotes *notes, const Problem *problem);
