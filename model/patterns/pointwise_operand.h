// Tells what the given operand of an addition or a multiplication is for.
#pragma once

#include "model/patterns/wiring.h"

typedef struct {
    Wire *wire;       // NULL if the node has no such operand
    const char *name; // "bias" or "scale" if it is broadcast, "z" if it is added whole
} PointwiseOperand;

PointwiseOperand pointwise_operand(const Wiring *wiring, const GraphNode *node);
// "amax", "sum" and so on; NULL for a node that is no such reduction.
const char *reduction_name(const GraphNode *node);
