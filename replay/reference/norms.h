// Lowers the graph API's norms, and the parts of a batch norm that it fuses into convolutions.
#pragma once

#include "replay/reference/node.h"

void lower_norm_forward(Node node);
void lower_norm_backward(Node node);
void lower_statistics(Node node);
void lower_batch_norm_finalize(Node node);
void lower_batch_norm_weights(Node node);

typedef struct {
    RefId mean; // 0 for a norm that does not centre
    RefId variance, inverse_deviation;
} Moments;

// The moments of x, reduced to the shape.
Moments build_moments(Builder *builder, RefId x, RefShape shape, RefId epsilon, bool centres);
// (x - mean) * inverse_deviation
RefId build_normalized(Builder *builder, RefId x, Moments moments);
// The gradient of x, from that of the normalized x.
RefId build_norm_gradient(Builder *builder, RefId gradient, RefId normalized, Moments moments);
// (1 - factor) * old + factor * latest
RefId build_running_average(Builder *builder, RefId old, RefId latest, RefId factor);
