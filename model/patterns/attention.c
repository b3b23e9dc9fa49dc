#include "model/patterns/attention.h"

#include <math.h>

const GraphTensor *attention_tensor(const Attention *attention, const Graph *graph,
                                    AttentionTensor role) {
    return attention->has[role] ? graph_tensor(graph, attention->uids[role]) : NULL;
}

const char *attention_tensor_name(AttentionTensor role) {
    static const char *const names[] = {
#define X(constant, name) name,
        ATTENTION_TENSOR_LIST(X)
#undef X
    };
    return names[role];
}

AttentionSettings attention_plain_settings(void) {
    return (AttentionSettings){
        .batch = SIZE_UNKNOWN,
        .heads = SIZE_UNKNOWN,
        .kv_heads = SIZE_UNKNOWN,
        .q_length = SIZE_UNKNOWN,
        .kv_length = SIZE_UNKNOWN,
        .head_size = SIZE_UNKNOWN,
        .v_head_size = SIZE_UNKNOWN,
        .scale = NAN,
        .window = SIZE_UNKNOWN,
        .right_bound = SIZE_UNKNOWN,
    };
}
