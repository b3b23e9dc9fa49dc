// Lowers the graph API's pointwise operation.
#pragma once

#include "replay/reference/node.h"

void lower_pointwise(Node node);
