// The scales that keep a call's results finite and meaningful under any data.
#pragma once

#include "model/computation/call_values.h"

// The value for a scalar that attention reads from the device, such as one of FP8's scales. Returns
// false if any positive number will do.
bool attention_device_scalar(const CallValues *values, const GraphTensor *tensor, double *value);
// The factor between Q times K and the scores in a replay, with FP8's descaling.
double attention_replayed_scale(const CallValues *values);

// The factor for the random weights of an RNN or of legacy attention, and 1 for other calls.
double weight_factor(const CallValues *values);
