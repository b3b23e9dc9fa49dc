// What an attention graph computes, and which of its tensors is which.
#pragma once

#include "model/graph/graph.h"

typedef enum { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN } Answer;

enum { SIZE_UNKNOWN = -1 };

// This part has no pointer into the graph, so a Problem can keep a copy.
typedef struct {
    bool is_backward;
    const DataType *type; // of Q; NULL if it is not known
    const char *layout;   // of Q: "BHSD", "BSHD", "SBHD" and so on; or NULL
    // Each may be SIZE_UNKNOWN. With padding, the lengths are the greatest that a sequence may
    // have.
    int64_t batch, heads, kv_heads, q_length, kv_length, head_size, v_head_size;

    // Each is NaN if the log does not tell it, and otherwise the shortest decimal that fits.
    double scale;    // the factor of Q times K, without FP8's descaling
    double dropout;  // the probability of dropping; 0 for none
    double soft_cap; // c in c * tanh(scores / c); 0 for none

    // Query i sees key j only if -window < j - i - shift <= right_bound. The shift is 0, or with
    // `bottom_right` the number of keys minus the number of queries.
    Answer causal; // the right bound is 0
    Answer windowed;
    bool bottom_right;
    int64_t window, right_bound; // SIZE_UNKNOWN if there is none, or if it is not known

    bool bias; // a bias or a mask is added to the scores
    Answer padded, ragged, alibi;
    bool paged, fp8, sink, rope;
    bool given_dropout_mask;

    // What is there and was not understood.
    bool other_mask;       // it selects among the scores
    bool other_modifier;   // it changes the scores or the probabilities in another way
    bool other_operations; // they change Q, K or V before the attention, or a result after it
} AttentionSettings;

// Reports list the tensors in this order. X(constant, name in reports)
#define ATTENTION_TENSOR_LIST(X)                                                                   \
    X(Q, "Q")                                                                                      \
    X(K, "K") /* it may be given transposed; if it is paged, this is the container */              \
    X(V, "V")                                                                                      \
    X(O, "O")                                                                                      \
    X(STATS, "stats") /* the logarithm of the sum of exp(scores) in each row */                    \
    X(DO, "dO")                                                                                    \
    X(DQ, "dQ")                                                                                    \
    X(DK, "dK")                                                                                    \
    X(DV, "dV")                                                                                    \
    X(BIAS, "bias")                                                                                \
    X(DBIAS, "dBias")                                                                              \
    X(SCALE, "scale")                                                                              \
    X(Q_LENGTHS, "seq_len_q")                                                                      \
    X(KV_LENGTHS, "seq_len_kv")                                                                    \
    X(Q_CUMULATIVE_LENGTHS, "cu_seq_len_q")                                                        \
    X(KV_CUMULATIVE_LENGTHS, "cu_seq_len_kv")                                                      \
    X(K_PAGE_TABLE, "page_table_K")                                                                \
    X(V_PAGE_TABLE, "page_table_V")                                                                \
    X(Q_OFFSETS, "offsets_Q") /* ragged offsets, in the order of Q to DV above */                  \
    X(K_OFFSETS, "offsets_K")                                                                      \
    X(V_OFFSETS, "offsets_V")                                                                      \
    X(O_OFFSETS, "offsets_O")                                                                      \
    X(STATS_OFFSETS, "offsets_stats")                                                              \
    X(DO_OFFSETS, "offsets_dO")                                                                    \
    X(DQ_OFFSETS, "offsets_dQ")                                                                    \
    X(DK_OFFSETS, "offsets_dK")                                                                    \
    X(DV_OFFSETS, "offsets_dV")                                                                    \
    X(SEED, "seed")                                                                                \
    X(RNG_OFFSET, "offset")                                                                        \
    X(DROPOUT_MASK, "dropout_mask") /* given, or made by the graph */                              \
    X(DROPOUT_SCALE, "dropout_scale")                                                              \
    X(DROPOUT_SCALE_INVERSE, "dropout_scale_inv")                                                  \
    X(ALIBI_SLOPES, "alibi_slopes")                                                                \
    X(SOFT_CAP, "soft_cap")                                                                        \
    X(BLOCK_MASK, "block_mask")                                                                    \
    X(SINK, "sink")                                                                                \
    X(DSINK, "dSink")                                                                              \
    X(ROW_MAX, "row_max")                                                                          \
    X(ROW_SUM, "sum_exp")                                                                          \
    X(DESCALE_Q, "descale_Q")                                                                      \
    X(DESCALE_K, "descale_K")                                                                      \
    X(DESCALE_V, "descale_V")                                                                      \
    X(DESCALE_O, "descale_O")                                                                      \
    X(DESCALE_S, "descale_S")                                                                      \
    X(DESCALE_DO, "descale_dO")                                                                    \
    X(DESCALE_DP, "descale_dP")                                                                    \
    X(SCALE_S, "scale_S")                                                                          \
    X(SCALE_O, "scale_O")                                                                          \
    X(SCALE_DP, "scale_dP")                                                                        \
    X(SCALE_DQ, "scale_dQ")                                                                        \
    X(SCALE_DK, "scale_dK")                                                                        \
    X(SCALE_DV, "scale_dV")                                                                        \
    X(AMAX_S, "amax_S")                                                                            \
    X(AMAX_O, "amax_O")                                                                            \
    X(AMAX_DP, "amax_dP")                                                                          \
    X(AMAX_DQ, "amax_dQ")                                                                          \
    X(AMAX_DK, "amax_dK")                                                                          \
    X(AMAX_DV, "amax_dV")                                                                          \
    /* The backward graph keeps these in its workspace. */                                         \
    X(SOFTMAX_SUM, "softmax_sum") /* the sum of dO * O in each row */                              \
    X(DQ_ACCUMULATOR, "dQ_accum")                                                                  \
    X(DK_ACCUMULATOR, "dK_accum")                                                                  \
    X(DV_ACCUMULATOR, "dV_accum")                                                                  \
    /* These are virtual as a rule, and a single SDPA operation has few of them or none. */        \
    X(SCORES, "scores")       /* the softmax reads them, or the stats are subtracted from them */  \
    X(EXPONENTS, "exponents") /* what exp reads; a backward graph may mask only here */            \
    X(PROBABILITIES, "P")                                                                          \
    X(DROPPED, "P_dropped") /* after dropout and its scale; P itself if there is no dropout */     \
    X(PRODUCT, "QK")        /* before any scale */                                                 \
    X(KEYS, "K_loaded")     /* the second operand of that product */                               \
    X(VALUES, "V_loaded")   /* V as a product reads it: transposed in a backward graph */          \
    X(DP, "dP")             /* dO times V, before any scale */

typedef enum {
#define X(constant, name) ATTENTION_##constant,
    ATTENTION_TENSOR_LIST(X)
#undef X
        ATTENTION_TENSORS
} AttentionTensor;

typedef struct {
    AttentionSettings settings;
    // The single SDPA operation's `number`, or 0 if the attention is composed of matmuls.
    int operation;
    // One tensor can have several roles.
    bool has[ATTENTION_TENSORS];
    int64_t uids[ATTENTION_TENSORS];
} Attention;

// NULL if the attention has no such tensor, or if the log does not tell which it is.
const GraphTensor *attention_tensor(const Attention *attention, const Graph *graph,
                                    AttentionTensor role);
const char *attention_tensor_name(AttentionTensor role);
// Settings with no mask and no dropout, whose sizes and scale are not known.
AttentionSettings attention_plain_settings(void);
