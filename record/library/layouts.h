// Asks the recorder for the layouts of calls, and keeps them. Any thread may call these.
#pragma once

#include "record/library/layout.h"
#include "record/library/log_file.h"

// In `call`, each address is replaced by its index among the call's addresses, plus one.
typedef struct {
    _Atomic unsigned users;
    CallLayout call;
} Layout;

// These two give NULL if there is none. The caller has to release any other result.
Layout *layouts_ask(Slice light_log, Addresses addresses);
Layout *layouts_find(uint64_t key);
bool layouts_can_be_asked(void);
void layouts_keep(uint64_t key, Layout *layout);

Layout *layout_retain(Layout *layout);
// `layout` may be NULL.
void layout_release(Layout *layout);
