// Rotary position embeddings.
#pragma once

#include "replay/reference/node.h"

void lower_rope_forward(Node node);
void lower_rope_backward(Node node);
