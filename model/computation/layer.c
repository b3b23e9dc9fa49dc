#include "model/computation/layer.h"

uint64_t problem_own_sizes_key(const Problem *problem) {
    const AttentionSettings *attention = problem->attention;
    if (attention != NULL) {
        const int64_t sizes[] = {attention->heads, attention->kv_heads, attention->head_size,
                                 attention->v_head_size};
        return hash_slice(0, (Slice){(const char *)sizes, sizeof sizes});
    }
    for (size_t i = 0; i < problem->operand_count; i++) {
        Integers dims = problem->operands[i].shape.dims;
        if (problem->operands[i].is_filter) {
            return hash_slice(0,
                              (Slice){(const char *)dims.items, dims.count * sizeof *dims.items});
        }
    }
    // The channels come last in a matrix or a sequence, and second in an image.
    uint64_t key = 0;
    for (size_t i = 0; i < problem->operand_count; i++) {
        Integers dims = problem->operands[i].shape.dims;
        if (dims.count >= 3) {
            key = hash_number(key, (uint64_t)dims.items[dims.count == 3 ? 2 : 1]);
        }
    }
    return key;
}

uint64_t problem_layer_key(const Problem *problem) {
    return hash_number(problem->settings_key, problem_own_sizes_key(problem));
}
