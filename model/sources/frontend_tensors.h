// The tensors of a cudnn-frontend graph. The JSON is written before the frontend has worked out
// the shapes, types and uids that the program left open. The lines after it have those.
#pragma once

#include "model/graph/logged_json.h"
#include "model/sources/source_graph.h"

// From the lines "Backend Tensor named ... being created", and the descriptor after each.
typedef struct {
    const char *name;
    GraphTensor tensor; // without dimensions if the descriptor is not logged
    bool is_ragged;
    int64_t offsets_uid;
} CreatedTensor;

typedef struct {
    const CreatedTensor *items;
    size_t count;
} CreatedTensors;

// Zeroed but for the first four members, it is ready. Free `references` afterwards.
typedef struct {
    GraphBuilder *builder;
    const LoggedJson *listed, *context;
    CreatedTensors created;
    VECTOR(Slice) references; // how the JSON refers to each of the graph's tensors
    VECTOR(const char *) names;
    bool reuses_a_name; // two results have the same name
} FrontendTensors;

// The tensor that a node's port refers to. NULL, with the builder's error set, if there is none.
GraphTensor *frontend_tensor_at(FrontendTensors *tensors, const LoggedJson *port, bool is_output);
// Settles what depends on the whole graph. False if different tensors cannot be told apart.
bool frontend_tensors_finish(FrontendTensors *tensors);

// These take NULL as "not there", and JSON's null too.
const LoggedJson *frontend_member(const LoggedJson *object, const char *name);
// Empty unless it is a list of numbers.
Integers frontend_integers(const LoggedJson *list, Arena *arena);
// The frontend writes a float as the eight hexadecimal digits of its bits.
bool frontend_real(const LoggedJson *item, double *value);
// The frontend's names are those of cuDNN without a prefix such as "CUDNN_DATA_". -1 if unknown.
int64_t frontend_constant(const char *prefix, Slice name);

static inline Slice frontend_text(const LoggedJson *object, const char *name) {
    const LoggedJson *member = frontend_member(object, name);
    return member != NULL ? member->text : (Slice){0};
}
