// What a computing call computes, whichever API asked for it and whichever engine ran it. This is
// the part of a Computation that is small enough to keep for every distinct operation of a log.
#pragma once

#include "model/patterns/attention.h"

typedef struct {
    const char *name;
    Tensor shape;
    bool is_filter; // so its first dimension is no batch
    bool has_uid;   // it is a tensor of a graph
    int64_t uid;
} Operand;

typedef struct {
    const char *kind;
    Operand *operands;
    size_t operand_count;
    // For people: "pad 1x1, stride 2x2". Defaults are left out. No code may branch on this text.
    const char *parameters;
    bool parameters_give_sizes;         // so a short description need not list the operands
    const AttentionSettings *attention; // NULL for anything else
    const char *norm; // of a graph's norm: "layer", "rms" and so on, which are literals; or NULL

    bool is_readable; // false if too little of the call was logged to tell what it computes
    bool is_backward; // it computes a gradient
    bool multiplies;  // its main work is a convolution or a matrix product
    bool is_grouped;  // a convolution with several groups
    bool is_strided, is_dilated; // likewise of a convolution
    bool computes_in_half;
    double work;           // of one call; see model/computation/work.h
    uint64_t key;          // equal for equal problems
    uint64_t settings_key; // equal for problems that differ at most in types, sizes and layouts
} Problem;

Problem problem_copy(const Problem *problem, Arena *arena);
// The layout of the first operand whose layout can be told, or NULL.
const char *problem_layout(const Problem *problem);
// Whether that layout is NHWC, and the first operand is half.
bool problem_is_half_nhwc(const Problem *problem);
// "convolution_forward, half, NCHW, x 2x16x8x8, w 32x16x3x3, y 2x32x8x8, pad 1x1"
void problem_format(Text *text, const Problem *problem);
