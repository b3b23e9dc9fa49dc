#include "replay/data/lengths.h"

#include <math.h>

#include "replay/data/attention.h"

enum { FULL = INT32_MAX };

// A small batch sees only the first few. Tiles have 64, 128 or 256 rows.
static const int64_t tile_edges[PATTERN_LENGTHS] = {65, 127, 128, 129, 63, 64, 257, 192};
static const int64_t short_sequences[PATTERN_LENGTHS] = {1, 0, FULL, 2, 0, 3, 1, FULL};
static const int64_t full_sequences[PATTERN_LENGTHS] = {FULL, FULL, FULL, FULL,
                                                        FULL, FULL, FULL, FULL};

// The queries or the keys, and the tensors that have a row for each of them.
typedef struct {
    AttentionTensor lengths, cumulative_lengths;
    int total_attribute;
    AttentionTensor tensors[7];
    size_t tensor_count;
    AttentionTensor padded[2]; // the inputs whose padding gets hard data
} Side;

static const Side sides[] = {
    {ATTENTION_Q_LENGTHS,
     ATTENTION_Q_CUMULATIVE_LENGTHS,
     API_ATTR_OPERATION_SDPA_BWD_MAX_TOTAL_SEQ_LEN_Q,
     {ATTENTION_Q, ATTENTION_O, ATTENTION_STATS, ATTENTION_DO, ATTENTION_DQ, ATTENTION_SOFTMAX_SUM,
      ATTENTION_DQ_ACCUMULATOR},
     7,
     {ATTENTION_Q, ATTENTION_DO}},
    {ATTENTION_KV_LENGTHS,
     ATTENTION_KV_CUMULATIVE_LENGTHS,
     API_ATTR_OPERATION_SDPA_BWD_MAX_TOTAL_SEQ_LEN_KV,
     {ATTENTION_K, ATTENTION_V, ATTENTION_DK, ATTENTION_DV, ATTENTION_DK_ACCUMULATOR,
      ATTENTION_DV_ACCUMULATOR},
     6,
     {ATTENTION_K, ATTENTION_V}},
};

// The longest that each sequence may be. cuDNN sizes its workspace by a stated total length.
static int64_t longest_of(const CallValues *values, const Side *side, int64_t full) {
    int64_t batch = values->attention->settings.batch;
    for (size_t n = 0; n < values->graph->node_count; n++) {
        const GraphNode *node = &values->graph->nodes[n];
        int64_t total =
            node->row != NULL ? graph_value_or_zero(node, side->total_attribute).integer : 0;
        full = total > 0 && total / batch < full ? total / batch : full;
    }
    return full;
}

// The distance between the rows of a ragged tensor, in the units of its offsets. It is 0 unless
// each row holds all heads, since only then can the sequences follow each other without a gap.
static uint64_t row_distance(const GraphTensor *tensor, int64_t length, bool transposed) {
    const Tensor *shape = &tensor->shape;
    size_t axis = transposed ? 3 : 2;
    if (shape->dims.count != 4 || shape->dims.items[axis] != length) {
        return 0;
    }
    int64_t stride = shape->strides.items[axis];
    for (size_t other = 1; other < shape->dims.count; other++) {
        int64_t size = shape->dims.items[other];
        if (other != axis && size > 1 && shape->strides.items[other] > stride / size) {
            return 0;
        }
    }
    return length > 1 && stride > 0 && stride % tensor->ragged_multiplier == 0
               ? (uint64_t)(stride / tensor->ragged_multiplier)
               : 0;
}

// Offsets that serve several tensors have to leave room for the widest rows.
static void give_offsets(DataRequest *request, DataSet set, const Side *side, int64_t length,
                         Pattern pattern) {
    const CallValues *values = &request->computation->values;
    const GraphTensor *tensors[COUNT_OF(side->tensors)];
    uint64_t distances[COUNT_OF(side->tensors)];
    for (size_t i = 0; i < side->tensor_count; i++) {
        const GraphTensor *tensor =
            attention_tensor(values->attention, values->graph, side->tensors[i]);
        tensors[i] =
            tensor != NULL && tensor->ragged_offsets != NULL && tensor->ragged_multiplier > 0
                ? tensor
                : NULL;
        distances[i] =
            tensors[i] != NULL
                ? row_distance(tensor, length, attention_is_transposed(values, side->tensors[i]))
                : 0;
    }
    for (size_t i = 0; i < side->tensor_count; i++) {
        pattern.step = distances[i];
        for (size_t k = 0; k < side->tensor_count && pattern.step > 0; k++) {
            if (tensors[k] != NULL && tensors[k]->ragged_offsets == tensors[i]->ragged_offsets) {
                pattern.step =
                    distances[k] == 0 || distances[k] > pattern.step ? distances[k] : pattern.step;
            }
        }
        if (pattern.step > 0) {
            request_give(request, set, request_tensor(request, tensors[i]->ragged_offsets),
                         pattern);
        }
    }
}

static bool is_packed(const CallValues *values, AttentionTensor role, int64_t full) {
    const GraphTensor *tensor = attention_tensor(values->attention, values->graph, role);
    return tensor != NULL && tensor->ragged_offsets != NULL && tensor->ragged_multiplier > 0 &&
           row_distance(tensor, full, attention_is_transposed(values, role)) > 0;
}

static bool is_paged(const CallValues *values, AttentionTensor role) {
    return (role == ATTENTION_K || role == ATTENTION_V) &&
           attention_tensor(values->attention, values->graph,
                            role == ATTENTION_K ? ATTENTION_K_PAGE_TABLE
                                                : ATTENTION_V_PAGE_TABLE) != NULL;
}

// The pages of a cache lie in the order of the sequences, unless the tables are shuffled.
static void give_padding(DataRequest *request, DataSet set, AttentionTensor role, int64_t full,
                         Pattern pattern) {
    const CallValues *values = &request->computation->values;
    const DataInput *input = attention_input(request, role);
    bool packed = is_packed(values, role, full);
    bool has_row_each = !packed && !is_paged(values, role);
    if (!input_has_numbers(input, 16) || (set == DATA_NAN_UNUSED && has_row_each)) {
        return;
    }
    if (packed) {
        pattern.lengths[0] = pattern_integer(&pattern, (uint64_t)values->attention->settings.batch);
    }
    pattern.kind = PATTERN_NUMBERS;
    pattern.where = SPECIAL_PADDING;
    pattern.step = packed ? UINT64_MAX : (uint64_t)full;
    pattern.row_axes = has_row_each;
    pattern.column_axes = 1U << (attention_is_transposed(values, role) ? 3 : 2) | !has_row_each;
    pattern.usual = (Numbers){.spread = 1};
    pattern.special =
        set == DATA_LARGE_PADDING ? (Numbers){.spread = 1024} : (Numbers){.mean = NAN};
    request_give(request, set, input, pattern);
}

// A longer limit never gives a shorter sequence. So no sequence has more queries than keys unless
// the graph does, which a causal mask at the bottom right needs.
static void give_lengths(DataRequest *request, DataSet set, const Side *side, const int64_t *wanted,
                         int64_t full, int64_t longest) {
    const DataInput *lengths = attention_input(request, side->lengths);
    const DataInput *cumulative = attention_input(request, side->cumulative_lengths);
    if (lengths == NULL && cumulative == NULL) {
        return;
    }
    Pattern pattern = {PATTERN_LENGTH_CYCLE, .period = PATTERN_LENGTHS, .step = 1};
    for (int64_t i = 0; i < PATTERN_LENGTHS; i++) {
        int64_t shortened = wanted[i] == FULL || longest <= 1 ? longest
                            : longest - 1 - i > 1             ? longest - 1 - i
                                                              : 1;
        pattern.lengths[i] = (uint64_t)(wanted[i] <= longest ? wanted[i] : shortened);
    }
    request_give(request, set, lengths, pattern);
    pattern.kind = PATTERN_OFFSETS;
    request_give(request, set, cumulative, pattern);
    give_offsets(request, set, side, full, pattern);
    bool fills_padding =
        set == DATA_LARGE_PADDING || set == DATA_NAN_UNUSED || set == DATA_NAN_PADDING;
    for (size_t i = 0; fills_padding && i < COUNT_OF(side->padded); i++) {
        give_padding(request, set, side->padded[i], full, pattern);
    }
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b) {
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

// A step that shares no factor with the number of pages visits each page once.
static void shuffle_pages(DataRequest *request, DataSet set, AttentionTensor table,
                          AttentionTensor container) {
    const DataInput *pages = attention_input(request, container);
    int64_t count = pages != NULL ? pages->shape.dims.items[0] : 0;
    if (count > 1 && count <= INT32_MAX) {
        Pattern pattern = {PATTERN_SHUFFLE, .period = (uint64_t)count};
        pattern.phase = table == ATTENTION_K_PAGE_TABLE ? pattern.period - 1 : pattern.period / 2;
        pattern.step = pattern.period * 5 / 8;
        while (greatest_common_divisor(pattern.step, pattern.period) != 1) {
            pattern.step++;
        }
        request_give(request, set, attention_input(request, table), pattern);
    }
}

void choose_attention_lengths(DataRequest *request) {
    const CallValues *values = &request->computation->values;
    const AttentionSettings *settings = &values->attention->settings;
    const int64_t full[] = {settings->q_length, settings->kv_length};
    if (settings->batch < 1 || full[0] < 1 || full[1] < 1) {
        return;
    }
    int64_t longest[] = {longest_of(values, &sides[0], full[0]),
                         longest_of(values, &sides[1], full[1])};
    // In self-attention the two sides may share their lengths or their offsets.
    const DataInput *q_lengths = attention_input(request, ATTENTION_Q_LENGTHS);
    if (full[0] == full[1] ||
        (q_lengths != NULL && q_lengths == attention_input(request, ATTENTION_KV_LENGTHS))) {
        longest[0] = longest[1] = longest[0] < longest[1] ? longest[0] : longest[1];
    }
    bool has_unused_rows = is_packed(values, ATTENTION_Q, full[0]) ||
                           is_packed(values, ATTENTION_K, full[1]) || is_paged(values, ATTENTION_K);
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (longest[i] < full[i]) {
            give_lengths(request, DATA_MILD, &sides[i], full_sequences, full[i], longest[i]);
        }
        give_lengths(request, DATA_TILE_EDGES, &sides[i], tile_edges, full[i], longest[i]);
        give_lengths(request, DATA_LARGE_PADDING, &sides[i], tile_edges, full[i], longest[i]);
        if (has_unused_rows) {
            give_lengths(request, DATA_NAN_UNUSED, &sides[i], tile_edges, full[i], longest[i]);
        }
        give_lengths(request, DATA_NAN_PADDING, &sides[i], tile_edges, full[i], longest[i]);
        give_lengths(request, DATA_SHORT_SEQUENCES, &sides[i], short_sequences, full[i],
                     longest[i]);
    }
    shuffle_pages(request, DATA_TILE_EDGES, ATTENTION_K_PAGE_TABLE, ATTENTION_K);
    shuffle_pages(request, DATA_TILE_EDGES, ATTENTION_V_PAGE_TABLE, ATTENTION_V);
}
