#include "model/patterns/attention_operation.h"

#include "base/memory.h"
#include "model/patterns/attention_scores.h"
#include "model/patterns/attention_softmax.h"

// The attribute of the forward or the backward operation, whichever the node is.
#define EITHER(name)                                                                               \
    (match->settings.is_backward ? API_ATTR_OPERATION_SDPA_BWD_##name                              \
                                 : API_ATTR_OPERATION_SDPA_FWD_##name)

// clang-format off
#define FORWARD(role, name) {ATTENTION_##role, API_ATTR_OPERATION_SDPA_FWD_##name}
#define BACKWARD(role, name) {ATTENTION_##role, API_ATTR_OPERATION_SDPA_BWD_##name}
#define BOTH(role, name) FORWARD(role, name), BACKWARD(role, name)

static const struct {
    AttentionTensor role;
    int attribute;
} plain_tensors[] = {
    BOTH(STATS, STATSDESC),
    BOTH(Q_LENGTHS, SEQ_LEN_QDESC),
    BOTH(KV_LENGTHS, SEQ_LEN_KVDESC),
    BOTH(Q_CUMULATIVE_LENGTHS, CU_SEQ_LEN_QDESC),
    BOTH(KV_CUMULATIVE_LENGTHS, CU_SEQ_LEN_KVDESC),
    BOTH(SEED, DROPOUT_SEED_DESC),
    BOTH(RNG_OFFSET, DROPOUT_OFFSET_DESC),
    FORWARD(DROPOUT_MASK, DROPOUT_RNG_DUMP_DESC),
    FORWARD(BLOCK_MASK, BLOCK_MASK_DESC),
    FORWARD(K_PAGE_TABLE, PAGE_TABLE_KDESC),
    FORWARD(V_PAGE_TABLE, PAGE_TABLE_VDESC),
    FORWARD(DESCALE_Q, DESCALE_QDESC),
    FORWARD(DESCALE_K, DESCALE_KDESC),
    FORWARD(DESCALE_V, DESCALE_VDESC),
    FORWARD(DESCALE_S, DESCALE_SDESC),
    FORWARD(SCALE_S, SCALE_SDESC),
    FORWARD(SCALE_O, SCALE_ODESC),
    FORWARD(AMAX_S, AMAX_SDESC),
    FORWARD(AMAX_O, AMAX_ODESC),
    BACKWARD(O, ODESC),
    BACKWARD(SINK, SINK_DESC),
    BACKWARD(DSINK, DSINK_DESC),
    BACKWARD(DBIAS, DBIAS_DESC),
};
// clang-format on

// How many keys a tensor of [batch or pages, heads, keys, head size] has for each sequence.
static int64_t keys_of(const Wire *cache, const Wire *page_table) {
    int64_t length = wire_dimension(cache, -2);
    int64_t pages = page_table != NULL ? wire_dimension(page_table, -2) : 1;
    return length < 0 || pages < 0 || __builtin_mul_overflow(length, pages, &length) ? SIZE_UNKNOWN
                                                                                     : length;
}

static void read_key_sizes(AttentionMatch *match, const Wire *keys, const Wire *values) {
    AttentionSettings *settings = &match->settings;
    const Wire *value_pages = match->tensors[ATTENTION_V_PAGE_TABLE];
    settings->kv_heads =
        keys->tensor->shape.dims.count == 4 ? wire_dimension(keys, 1) : SIZE_UNKNOWN;
    settings->v_head_size = wire_dimension(values, -1);
    settings->kv_length = keys_of(values, value_pages);
    // Pages round the length up, so K may tell a smaller one.
    if (value_pages != NULL && wire_dimension(keys, -1) == settings->head_size) {
        int64_t length = keys_of(keys, match->tensors[ATTENTION_K_PAGE_TABLE]);
        settings->kv_length = length < settings->kv_length ? length : settings->kv_length;
    }
}

static void read_nested(AttentionMatch *match, const GraphNode *node) {
    Wiring *wiring = match->wiring;
    bool has_subgraph = graph_value_or_zero(node, EITHER(SUBGRAPH)).integer > 0;
    Wire *softmax_input = NULL;
    for (size_t n = 0; n < wiring->graph->node_count; n++) {
        const GraphNode *nested = &wiring->graph->nodes[n];
        if (nested->nesting.parent != node->number) {
            continue;
        }
        if (nested->nesting.attribute == API_ATTR_OPERATION_SDPA_FWD_SOFTMAX_DESC) {
            softmax_input = softmax_read(match, wiring_output(wiring, nested));
        } else {
            has_subgraph = true;
        }
    }
    if (has_subgraph) {
        const GraphValue *input = graph_value(node, EITHER(SUBGRAPH_INPUT_UID));
        const GraphValue *output = graph_value(node, EITHER(SUBGRAPH_OUTPUT_UID));
        Wire *first = input != NULL ? wiring_find(wiring, input->integer) : NULL;
        Wire *last = output != NULL ? wiring_find(wiring, output->integer) : NULL;
        wiring_mark(wiring, first, 1);
        match->settings.other_modifier |= !scores_read(match, first, last, 1, false);
    }
    match_name(match, ATTENTION_SCORES, softmax_input);
}

static void read_results(AttentionMatch *match, const GraphNode *node) {
    const Wiring *wiring = match->wiring;
    if (!match->settings.is_backward) {
        match_output(match, wiring_at(wiring, node, API_ATTR_OPERATION_SDPA_FWD_ODESC),
                     ATTENTION_O);
        return;
    }
    match_input(match, wiring_at(wiring, node, API_ATTR_OPERATION_SDPA_BWD_DODDESC), ATTENTION_DO);
    match_output(match, wiring_at(wiring, node, API_ATTR_OPERATION_SDPA_BWD_DQDESC), ATTENTION_DQ);
    match_output(match, wiring_at(wiring, node, API_ATTR_OPERATION_SDPA_BWD_DKDESC), ATTENTION_DK);
    match_output(match, wiring_at(wiring, node, API_ATTR_OPERATION_SDPA_BWD_DVDESC), ATTENTION_DV);
}

bool attention_match_operation(AttentionMatch *match, const GraphNode *node) {
    const Wiring *wiring = match->wiring;
    AttentionSettings *settings = &match->settings;
    settings->is_backward = node_is(node, API_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR);
    Wire *queries = wiring_at(wiring, node, EITHER(QDESC));
    Wire *keys = wiring_at(wiring, node, EITHER(KDESC));
    Wire *values = wiring_at(wiring, node, EITHER(VDESC));
    Wire *scale = wiring_at(wiring, node, EITHER(SCALEDESC));
    if (queries == NULL || keys == NULL || values == NULL) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(plain_tensors); i++) {
        match_name(match, plain_tensors[i].role,
                   wiring_at(wiring, node, plain_tensors[i].attribute));
    }
    if (scale != NULL) {
        match_scale_by(match, scale, false);
    }
    match_input(match, queries, ATTENTION_Q);
    match_input(match, keys, ATTENTION_K);
    match_input(match, values, ATTENTION_V);
    match_query_sizes(match, queries);
    read_key_sizes(match, keys, values);
    if (match->tensors[ATTENTION_KV_LENGTHS] != NULL ||
        match->tensors[ATTENTION_Q_LENGTHS] != NULL ||
        match->tensors[ATTENTION_KV_CUMULATIVE_LENGTHS] != NULL) {
        settings->padded = ANSWER_YES;
    }
    read_results(match, node);
    read_nested(match, node);
    settings->dropout = graph_value_or_zero(node, EITHER(DROPOUT_PROBABILITY)).real;
    settings->other_mask |= match->tensors[ATTENTION_BLOCK_MASK] != NULL;
    // A later cuDNN may give the operation a mask of its own.
    settings->other_modifier |=
        node->unknown_attribute != NULL || (!wiring->graph->from_json && node->unknown != NULL);
    return true;
}
