// The state that the parts of the attention recogniser share.
#pragma once

#include "model/patterns/attention.h"
#include "model/patterns/wiring.h"

// A limit on key index minus query index, as a mask states it.
typedef struct {
    bool present;
    bool is_unknown;       // the log lacks a value that it depends on
    bool follows_lengths;  // each sequence adds its number of keys minus its number of queries
    bool adds_fixed_sizes; // `limit` was computed from kv_length - q_length
    double limit;
} Diagonal;

typedef struct {
    Wiring *wiring;
    AttentionSettings settings;
    Wire *tensors[ATTENTION_TENSORS];
    Diagonal lowest, highest; // of the pairs that are kept
} AttentionMatch;

// Gives a tensor a role, unless the role is taken. The tensor may be NULL.
void match_name(AttentionMatch *match, AttentionTensor role, Wire *wire);
// Multiplies the scale by a scalar tensor, or divides it.
void match_scale_by(AttentionMatch *match, Wire *scalar, bool divides);
// Goes back from an operand of the attention to the tensor that the caller gave, and names that
// `role`. It notes what lies between the two: paging, RoPE, block scales and factors.
void match_input(AttentionMatch *match, Wire *operand, AttentionTensor role);
// Goes forward from a result to the tensor that the caller gets, and names that `role`. It also
// names the FP8 factors and the amax on the way.
void match_output(AttentionMatch *match, Wire *result, AttentionTensor role);
// Names `role` the largest magnitude of a tensor, if the graph computes that.
void match_amax(AttentionMatch *match, const Wire *wire, AttentionTensor role);
// The scalar that a node multiplies `operand` by, or NULL if it does something else.
Wire *match_factor(const AttentionMatch *match, const GraphNode *node, const Wire *operand);
// Sets the batch, the heads, the number of queries and the head size.
void match_query_sizes(AttentionMatch *match, const Wire *queries);
