#include "model/patterns/attention_match.h"

#include <math.h>

#include "base/memory.h"

void match_name(AttentionMatch *match, AttentionTensor role, Wire *wire) {
    if (role != ATTENTION_TENSORS && match->tensors[role] == NULL) {
        match->tensors[role] = wire;
    }
}

void match_scale_by(AttentionMatch *match, Wire *scalar, bool divides) {
    double value = scalar->tensor->has_value ? scalar->tensor->value : NAN;
    match->settings.scale *= divides ? 1 / value : value;
    match_name(match, ATTENTION_SCALE, divides ? NULL : scalar);
}

Wire *match_factor(const AttentionMatch *match, const GraphNode *node, const Wire *operand) {
    if (node_pointwise_mode(node) != API_POINTWISE_MUL || node_has_factors(node)) {
        return NULL;
    }
    Wire *other = wiring_other_operand(match->wiring, node, operand);
    return wire_is_scalar(other) ? other : NULL;
}

static AttentionTensor descale_of(AttentionTensor role) {
    switch (role) {
    case ATTENTION_Q:
        return ATTENTION_DESCALE_Q;
    case ATTENTION_K:
        return ATTENTION_DESCALE_K;
    case ATTENTION_V:
        return ATTENTION_DESCALE_V;
    case ATTENTION_DO:
        return ATTENTION_DESCALE_DO;
    default:
        return ATTENTION_TENSORS;
    }
}

// Returns the tensor that the node makes the operand from.
static Wire *pass_input_node(AttentionMatch *match, const GraphNode *node, AttentionTensor role) {
    const Wiring *wiring = match->wiring;
    Wire *input = wiring_input(wiring, node);
    bool is_scored = role == ATTENTION_Q || role == ATTENTION_K;
    if (wire_is_scalar(input) && node_pointwise_mode(node) == API_POINTWISE_MUL) {
        input = wiring_other_operand(wiring, node, input);
    }
    Wire *factor = match_factor(match, node, input);
    if (node_is(node, API_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR) &&
        (role == ATTENTION_K || role == ATTENTION_V)) {
        match_name(match, role == ATTENTION_K ? ATTENTION_K_PAGE_TABLE : ATTENTION_V_PAGE_TABLE,
                   wiring_at(wiring, node, API_ATTR_OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC));
        match_name(match, ATTENTION_KV_LENGTHS,
                   wiring_at(wiring, node, API_ATTR_OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC));
    } else if (node_is(node, API_BACKEND_OPERATION_BLOCK_SCALE_DEQUANTIZE_DESCRIPTOR)) {
        match_name(match, descale_of(role),
                   wiring_at(wiring, node, API_ATTR_OPERATION_BLOCK_SCALE_DEQUANTIZE_SCALE_DESC));
    } else if (node_is(node, API_BACKEND_OPERATION_ROPE_FWD_DESCRIPTOR) && is_scored) {
        const GraphValue *scale = graph_value(node, API_ATTR_OPERATION_ROPE_FWD_OUTPUT_SCALE);
        match->settings.rope = true;
        match->settings.scale *= scale != NULL ? scale->real : 1;
    } else if (factor != NULL && is_scored) {
        match_scale_by(match, factor, false);
    } else if (!node_is_view(node)) {
        match->settings.other_operations = true;
        match->settings.scale = is_scored ? NAN : match->settings.scale;
    }
    return input;
}

void match_input(AttentionMatch *match, Wire *operand, AttentionTensor role) {
    for (size_t left = match->wiring->graph->node_count;
         left > 0 && operand != NULL && operand->maker != NULL; left--) {
        operand = pass_input_node(match, operand->maker, role);
    }
    match_name(match, role, wire_is_input(operand) ? operand : NULL);
}

void match_amax(AttentionMatch *match, const Wire *wire, AttentionTensor role) {
    for (const Reader *reader = wire->readers; reader != NULL; reader = reader->next) {
        if (node_is_reduction(reader->node, API_REDUCE_TENSOR_AMAX)) {
            match_name(match, role, wiring_output(match->wiring, reader->node));
        }
    }
}

// In FP8 a product is descaled once for each of its operands, and then scaled for its own type.
enum { FP8_FACTORS = 3 };

typedef struct {
    AttentionTensor role, factors[FP8_FACTORS], amax, accumulator;
} OutputRow;

#define ROW(role, first, second, accumulator)                                                      \
    {                                                                                              \
        ATTENTION_##role,                                                                          \
            {ATTENTION_DESCALE_##first, ATTENTION_DESCALE_##second, ATTENTION_SCALE_##role},       \
            ATTENTION_AMAX_##role, ATTENTION_##accumulator                                         \
    }
static const OutputRow output_rows[] = {
    ROW(O, S, V, TENSORS),
    ROW(DQ, DP, K, DQ_ACCUMULATOR),
    ROW(DK, DP, Q, DK_ACCUMULATOR),
    ROW(DV, S, DO, DV_ACCUMULATOR),
};

static const GraphNode *next_node(const Wire *wire) {
    const Reader *reader = wire->readers;
    while (reader != NULL && node_is_reduction(reader->node, API_REDUCE_TENSOR_AMAX)) {
        reader = reader->next;
    }
    return reader != NULL ? reader->node : NULL;
}

void match_output(AttentionMatch *match, Wire *result, AttentionTensor role) {
    const OutputRow *row = output_rows;
    while (row->role != role && row + 1 < output_rows + COUNT_OF(output_rows)) {
        row++;
    }
    Wire *factors[FP8_FACTORS] = {0};
    size_t factor_count = 0;
    for (size_t left = match->wiring->graph->node_count; left > 0 && result != NULL; left--) {
        match_amax(match, result, row->amax);
        const GraphNode *node = next_node(result);
        if (node == NULL || (role == ATTENTION_O && !result->tensor->is_virtual)) {
            match->settings.other_operations |= node != NULL;
            break;
        }
        Wire *factor = match_factor(match, node, result);
        bool sums_heads = role != ATTENTION_O && node_is_reduction(node, API_REDUCE_TENSOR_ADD);
        if (factor != NULL && match->settings.fp8 && !factor->tensor->by_value) {
            factors[factor_count++ % FP8_FACTORS] = factor;
        } else if (node_is(node, API_BACKEND_OPERATION_ROPE_BWD_DESCRIPTOR)) {
            match->settings.rope = true;
        } else if (!node_is_view(node) && !sums_heads && (factor == NULL || role == ATTENTION_O)) {
            match->settings.other_operations = true;
        }
        match_name(match, row->accumulator, result->tensor->is_virtual ? NULL : result);
        result = wiring_output(match->wiring, node);
    }
    for (size_t i = 0; factor_count == FP8_FACTORS && i < FP8_FACTORS; i++) {
        match_name(match, row->factors[i], factors[i]);
    }
    match_name(match, role, result != NULL && !result->tensor->is_virtual ? result : NULL);
}

void match_query_sizes(AttentionMatch *match, const Wire *queries) {
    AttentionSettings *settings = &match->settings;
    // With three dimensions, the first may count sequences, heads or both.
    if (queries->tensor->shape.dims.count == 4) {
        settings->batch = wire_dimension(queries, 0);
        settings->heads = wire_dimension(queries, 1);
    }
    settings->q_length = wire_dimension(queries, -2);
    settings->head_size = wire_dimension(queries, -1);
    const Wire *given = match->tensors[ATTENTION_Q] != NULL ? match->tensors[ATTENTION_Q] : queries;
    settings->type = given->tensor->shape.type;
    settings->fp8 = settings->type != NULL && (settings->type->id == API_DATA_FP8_E4M3 ||
                                               settings->type->id == API_DATA_FP8_E5M2);
}
