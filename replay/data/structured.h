// The default data of graph inputs for which random numbers would not be valid.
#pragma once

#include "replay/data/request.h"

void choose_structured_data(DataRequest *request);
