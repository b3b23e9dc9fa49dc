// Turns the log that `record --light` writes into the log that cuDNN would have written, with the
// recorder's own record after each call.
#pragma once

#include "parser/input/stream.h"

// Takes over the stream. Gives the stream itself if it is no light log.
Stream *light_log_expand(Stream *stream);
