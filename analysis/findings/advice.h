// What to try, in the terms of whoever sent the log.
#pragma once

#include "analysis/summary/sender.h"

// Each of the others takes the place of `general` where it applies and is not NULL.
typedef struct {
    const char *general;
    const char *pytorch, *jax, *tensorflow;
    const char *windows; // it goes before a framework's
} Advice;

static inline const char *advice_for(const Advice *advice, const Sender *sender) {
    Framework framework = sender_framework(sender);
    const char *own = sender->on_windows && advice->windows != NULL ? advice->windows
                      : framework == FRAMEWORK_PYTORCH              ? advice->pytorch
                      : framework == FRAMEWORK_JAX                  ? advice->jax
                      : framework == FRAMEWORK_TENSORFLOW           ? advice->tensorflow
                                                                    : NULL;
    return own != NULL ? own : advice->general;
}

#define PYTORCH_WITHOUT_CUDNN "`with torch.backends.cudnn.flags(enabled=False):`"
#define PYTORCH_OTHER_ATTENTION "`torch.backends.cuda.enable_cudnn_sdp(False)`"
#define JAX_OTHER_ATTENTION "`implementation=\"xla\"` in `jax.nn.dot_product_attention`"
