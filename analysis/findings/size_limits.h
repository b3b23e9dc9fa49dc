// Rules about sizes that cuDNN cannot take.
#pragma once

#include "analysis/findings/inquiry.h"

Check check_tensor_too_large, check_size_limit;
