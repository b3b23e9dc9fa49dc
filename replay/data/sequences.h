// Hard inputs for recurrent networks and the CTC loss.
#pragma once

#include "replay/data/request.h"

void choose_sequence_data(DataRequest *request);
