// A convolution, in one form for both APIs and all three directions.
#pragma once

#include "model/computation/call_values.h"

enum { CONVOLUTION_INPUT, CONVOLUTION_FILTER, CONVOLUTION_OUTPUT, CONVOLUTION_TENSORS };

typedef struct {
    const char *names[CONVOLUTION_TENSORS]; // "dx" for the input of a data gradient
    Tensor tensors[CONVOLUTION_TENSORS];
    const GraphTensor *in_graph[CONVOLUTION_TENSORS]; // NULL in the legacy API
    Integers lower_pad, upper_pad, stride, dilation;
    int64_t mode, compute_type;
    int64_t groups; // as logged; 0 in a graph, where they follow from the channels
    double alpha, beta;
    Direction direction; // DIRECTION_NONE where a call only asks about it

    // Whether the call computes this convolution and nothing else, but for the following.
    bool is_whole_call;
    // What cudnnConvolutionBiasActivationForward adds, and so does the graph that stands for it.
    bool has_bias;
    Tensor z, bias;
    double z_factor;
    int64_t activation;
} Convolution;

// The convolution that a call computes or asks about, or the first in its graph; or NULL.
const Convolution *convolution_of_values(const CallValues *values, Arena *arena);
// False if the node is no convolution.
bool convolution_of_node(const Graph *graph, const GraphNode *node, Arena *arena,
                         Convolution *convolution);

// The number of groups that follows from the channels of the input and the filter; at least 1.
int64_t convolution_groups_by_channels(const Convolution *convolution);
// The size that spatial dimension `index` of the output has to have. False if there is no such
// size.
bool convolution_output_size(const Convolution *convolution, size_t index, int64_t *size);
