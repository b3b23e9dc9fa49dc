// Lowers the convolutions of both APIs.
#pragma once

#include "replay/reference/node.h"

void lower_convolution(Node node);
// Also for cudnnConvolutionBiasActivationForward.
void lower_legacy_convolution(Builder *builder);
