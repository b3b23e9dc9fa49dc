// Says what an input with no cuDNN record in it is instead.
#pragma once

#include "base/slice.h"

#define HOW_TO_LOG                                                                                 \
    "run the program with CUDNN_LOGLEVEL_DBG=3 (before cuDNN 9: CUDNN_LOGINFO_DBG=1) and "         \
    "CUDNN_LOGDEST_DBG=cudnn-%i.log"

// Both functions return the words to print after the file's name, or NULL if they cannot tell what
// the file is.
// Recognises a file by its first bytes. Such a file is not read any further.
const char *not_a_log_by_start(Slice start);
// Recognises a file by one of its lines.
const char *not_a_log_by_line(Slice line);
