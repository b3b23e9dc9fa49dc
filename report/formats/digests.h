// The digests of `record --tensors`, as text and as JSON.
#pragma once

#include "base/json.h"
#include "model/calls/recorded.h"

// "3 NaN, 1 Inf, the rest from -3.5 to 4"
void digest_format(Text *text, const Digest *digest);
// "x (from -3.5 to 4), w (2 NaN)", for the digests of one moment.
void digests_format(Text *text, Digests digests, DigestMoment moment);
void json_add_digests(cJSON *object, const char *key, Digests digests);
