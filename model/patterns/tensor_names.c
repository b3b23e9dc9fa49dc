#include "model/patterns/tensor_names.h"

const char *const *tensor_names_of(const Wiring *wiring, const Attention *attention, Arena *arena) {
    const char **names = ARENA_NEW(arena, const char *, wiring->graph->tensor_count);
    for (size_t role = ATTENTION_TENSORS; attention != NULL && role-- > 0;) {
        if (attention->has[role]) {
            names[wiring_find(wiring, attention->uids[role]) - wiring->wires] =
                attention_tensor_name(role);
        }
    }
    return names;
}
