// Everything that a call was given, as typed values. This is where a call's records are decoded.
#pragma once

#include "model/calls/recorded.h"
#include "model/patterns/attention.h"

// One entry of a variant pack.
typedef struct {
    int64_t uid;
    const Argument *pointer;
} BoundTensor;

typedef struct {
    const char *unreadable; // why the pack cannot be used, or NULL
    BoundTensor *tensors;
    size_t count;
    const Argument *workspace; // NULL if it is not logged
    bool is_borrowed;          // the call's record is cut, so this is the pack finalized last
} VariantPack;

// What `record --light` adds to the execution of a graph. It is zeroed for any other log.
typedef struct {
    bool has_workspace;
    uint64_t workspace; // the bytes that the plan needs
    bool knows_shapes;  // so the pack overrides no other shapes than these
    const ShapeOverride *overrides;
    size_t override_count;
    const Graph *declared_graph; // before those overrides; NULL if there are none
} RecordedExecution;

typedef struct CallValues {
    const Function *function;
    CallOrigin origin;
    // Never NULL. Where `graph` holds the execution plan, the plan is not repeated here.
    const Argument *arguments;
    const char *unreadable; // why the arguments or the graph cannot be trusted, or NULL
    const char *assumption; // what a message leaves open, and what was made of it; or NULL
    bool is_cut;

    // The graph that the call executes or finalizes, or NULL. It may be a single tensor or
    // operation. It has the shapes that the variant pack overrides, where those are recorded.
    const Graph *graph;
    bool graph_is_whole;     // false if this cuDNN may have left a part of it out of the log
    const Engine *engine;    // never NULL; for a legacy call, the engine behind its algorithm
    VariantPack pack;        // of an execution
    int64_t descriptor_type; // of the descriptor that the call finalizes; -1 if it is not logged
    RecordedExecution recorded;

    const Attention *attention;      // NULL unless the graph is attention
    bool outlines_attention;         // only its settings count as its properties, and not its graph
    const char *const *tensor_names; // one for each of the graph's tensors; NULL if it has no name
} CallValues;

// `addresses` are those that call_hash gave for the call. The result lives in the arena, and points
// into the call.
CallValues call_values_decode(const Call *call, const AddressList *addresses, Arena *arena);

// What reports call a tensor of the call's graph: "Q" or "bias", or else "tensor 7". No two tensors
// of a graph have the same name.
const char *call_values_tensor_name(const CallValues *values, int64_t uid, Arena *arena);
