// Builds the graph of a call that a message or the frontend's log describes.
#pragma once

#include "model/computation/call_values.h"
#include "model/graph/graph_builder.h"

#define GRAPH_FUNCTION "cudnnBackendExecute"

GraphBuilder source_graph_begin(Arena *arena, Error *error);

// `name` is the middle of the descriptor type's name, such as "POINTWISE". NULL past the limit.
GraphNode *source_add_node(GraphBuilder *builder, const char *name);
// These take the name that the attribute has in cuDNN's JSON. They give false if there is none.
bool node_set(const GraphNode *node, const char *name, GraphValue value);
bool node_set_tensor(const GraphNode *node, const char *name, const GraphTensor *tensor);

typedef struct {
    Integers lower_pad, upper_pad, stride, dilation;
    int64_t mode, compute_type;
} ConvolutionSettings;

void node_set_convolution(const GraphNode *node, const ConvolutionSettings *settings);
// Also sets the mode's parameters to their defaults.
void node_set_pointwise(const GraphNode *node, int64_t mode, int64_t compute_type);

// The strides of a packed tensor, channels first or channels last.
Integers packed_strides(Integers dims, bool channels_last, Arena *arena);

// A convolution as XLA and TensorFlow hand it to cuDNN.
typedef struct {
    int direction; // 0 for forward, 1 for the data gradient and 2 for the filter gradient
    Tensor x, w, y;
    ConvolutionSettings settings; // its compute type is derived from x
    // A fused one computes activation(scale * convolution + side_scale * z + bias).
    const DataType *bias_type; // NULL unless it is fused
    Slice activation;          // "Relu" and so on; empty or "None" for none
    double scale, side_scale, leak;
} FrameworkConvolution;

// NULL, with the error set, for an activation that is not known.
const Graph *framework_convolution_graph(const FrameworkConvolution *convolution, Arena *arena,
                                         Error *error);

// Reads the first "eng28{k2=3,k3=0}" or "eng9_k24=7" of the text. False if there is none.
bool engine_of_tag(Slice text, Arena *arena, Engine *engine);

// The values of an execution of `values.graph` by the engine, which is NULL if it is not known.
// The tensors get addresses that are aligned and far apart. `hash` stands for the graph.
const GivenValues *source_execution(CallValues values, const Engine *engine, uint64_t hash,
                                    Arena *arena);
