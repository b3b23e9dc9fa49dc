// Lowers the graph API's matrix products, and the block scaling of their operands.
#pragma once

#include "replay/reference/node.h"

void lower_matmul(Node node);
void lower_grouped_matmul(Node node);
void lower_grouped_matmul_backward(Node node);
void lower_dequantize(Node node);

// A matmul whose sizes are limited for each matrix by m, n and k, each of which may be 0. Outside m
// and n its value is `padding`.
RefId build_limited_matmul(Builder *builder, RefId a, RefId b, ProductTypes types,
                           const RefId limits[3], double padding);
