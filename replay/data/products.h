// Hard operands for convolutions and matrix products.
#pragma once

#include "replay/data/request.h"

void choose_product_data(DataRequest *request);
