// Lowers the graph API's matrix products.
#pragma once

#include "replay/reference/node.h"

void lower_matmul(Node node);
