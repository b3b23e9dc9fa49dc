// Reissues cudnnCreate and cudnnDestroy.
#pragma once

#include "replay/worker/submission.h"

extern const CallKind create_handle_call, destroy_handle_call;
