// The rule about a value that is outside its range.
#pragma once

#include "analysis/findings/inquiry.h"

Check check_bad_parameter;
