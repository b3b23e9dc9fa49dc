// Hard scores and masks for attention.
#pragma once

#include "replay/data/request.h"

void choose_attention_data(DataRequest *request);
