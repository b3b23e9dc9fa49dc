// Hard inputs for norms, softmax, activations and pooling.
#pragma once

#include "replay/data/request.h"

void choose_layer_data(DataRequest *request);
