// A convolution, in one form for both APIs and all three directions.
#pragma once

#include "model/graph/graph.h"

enum { CONVOLUTION_INPUT, CONVOLUTION_FILTER, CONVOLUTION_OUTPUT, CONVOLUTION_TENSORS };

typedef struct {
    const char *names[CONVOLUTION_TENSORS]; // "dx" for the input of a data gradient
    Tensor tensors[CONVOLUTION_TENSORS];
    Integers lower_pad, upper_pad, stride, dilation;
    int64_t mode, compute_type;
    int64_t groups; // as logged; 0 in a graph, where they follow from the channels
    double alpha, beta;
} Convolution;

// Of a legacy call that computes one, or asks about one.
bool convolution_of_arguments(const Field *arguments, Arena *arena, Convolution *convolution);
// False if the node is no convolution.
bool convolution_of_node(const Graph *graph, const GraphNode *node, Arena *arena,
                         Convolution *convolution);

// The size that spatial dimension `index` of the output has to have. False if there is no such
// size.
bool convolution_output_size(const Convolution *convolution, size_t index, int64_t *size);
