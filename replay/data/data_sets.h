// The named sets of data that is hard but valid. See docs/checks.md.
#pragma once

#include <stdbool.h>

// X(constant, the name that --fill takes, what the data is)
#define DATA_SET_LIST(X)                                                                           \
    X(LOW_SCORES, "low-scores", "every attention score is near -120")                              \
    X(HIGH_SCORES, "high-scores", "every attention score is near 120")                             \
    X(DOMINANT_KEY, "dominant-key", "one key scores 100 more than all others")                     \
    X(RISING_SCORES, "rising-scores", "the attention scores rise from each key to the next")       \
    X(FALLING_SCORES, "falling-scores", "the attention scores fall from each key to the next")     \
    X(SHARP_SCORES, "sharp-scores", "each query attends to only a few keys")                       \
    X(HUGE_SCORES, "huge-scores", "every attention score is near 100,000")                         \
    X(HUGE_NEGATIVE_SCORES, "huge-negative-scores", "every attention score is near -100,000")      \
    X(INFINITE_MASK, "infinite-mask", "a mask hides some of the scores with -inf")                 \
    X(LOWEST_MASK, "lowest-mask", "the added mask hides the first keys with the lowest number")    \
    X(EMPTY_ROWS, "empty-rows", "the added mask is -inf for every key of some queries")            \
    X(LOW_ROWS, "low-rows", "the added mask is -10,000 for every key of some queries")             \
    X(TILE_EDGES, "tile-edges", "the sequences end just before, at and after the edge of a tile")  \
    X(SHORT_SEQUENCES, "short-sequences", "some sequences have a length of 0, 1 or 2")             \
    X(LARGE_PADDING, "large-padding", "the padding after each sequence holds large numbers")       \
    X(NAN_UNUSED, "nan-unused", "the unused rows of ragged tensors and paged caches hold NaN")     \
    X(NAN_PADDING, "nan-padding", "the padding after each sequence holds NaN")                     \
    X(LARGE_GRADIENTS, "large-gradients", "the incoming gradient is large, as under a loss scale") \
    X(CANCELLATION, "cancellation", "the terms of each sum are large and nearly cancel")           \
    X(SMALL_INTEGERS, "small-integers", "the values are -1, 0 and 1, so the sums are exact")       \
    X(SPARSE_INTEGERS, "sparse-integers",                                                          \
      "few terms of each sum are not 0, so it is exact in any type")                               \
    X(SAME_SIGN, "same-sign", "all terms of each sum are positive")                                \
    X(LARGE_VALUES, "large-values", "the values are large, and the true results still fit")        \
    X(TINY_VALUES, "tiny-values", "the values are tiny")                                           \
    X(OUTLIERS, "outliers", "a few values are far larger than the rest")                           \
    X(CONSTANT_ROWS, "constant-rows", "the values that are normalised together are all equal")     \
    X(LARGE_MEAN, "large-mean", "the values have a large mean and a small variance")               \
    X(ZERO_SCALE, "zero-scale", "the norm's scale is 0")                                           \
    X(VERY_NEGATIVE, "very-negative", "every value is far below zero")                             \
    X(TIES, "ties", "most windows hold their largest value several times")                         \
    X(SATURATED_GATES, "saturated-gates", "the inputs are so large that the gates saturate")       \
    X(LARGE_CELL_STATE, "large-cell-state", "the first cell state is large")                       \
    X(TINY_PROBABILITIES, "tiny-probabilities", "most labels have a tiny probability")             \
    X(REPEATED_LABELS, "repeated-labels", "every label is the same letter")                        \
    X(IMPOSSIBLE_ALIGNMENTS, "impossible-alignments", "some inputs are too short for their labels")

typedef enum {
    DATA_MILD, // the default data, or the distribution that --fill chose
#define X(constant, name, description) DATA_##constant,
    DATA_SET_LIST(X)
#undef X
        DATA_SETS
} DataSet;

// Both are NULL for DATA_MILD.
const char *data_set_name(DataSet set);
const char *data_set_description(DataSet set);
// Returns false if no set has this name.
bool data_set_find(const char *name, DataSet *set);
