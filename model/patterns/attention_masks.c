#include "model/patterns/attention_masks.h"

#include <math.h>

// Real masks have fewer than ten operations. The limit also ends the walk round a cycle.
enum { MOST_OPERATIONS = 64 };

// A sum of indices, lengths and constants, each of which is added or subtracted.
typedef struct {
    int query, key;    // the coefficients of the two indices
    int unknown_axes;  // how many indices it has whose axis the log does not tell
    int unknown_signs; // the sum of their coefficients
    Wire *added_lengths, *subtracted_lengths; // tensors with a number for each sequence
    double constant;                          // NaN if the log lacks a value
    bool has_q_length, has_kv_length;         // among the constants
    bool is_other;                            // it is no such sum
    int operations;
} IndexSum;

static void add_index(IndexSum *sum, const Wire *index, int sign) {
    const GraphValue *axis = graph_value(index->maker, API_ATTR_POINTWISE_AXIS);
    int64_t rank = (int64_t)index->tensor->shape.dims.count;
    if (axis == NULL || axis->integer < 0) {
        sum->unknown_axes++;
        sum->unknown_signs += sign;
    } else if (axis->integer == rank - 2) {
        sum->query += sign;
    } else if (axis->integer == rank - 1) {
        sum->key += sign;
    } else {
        sum->is_other = true;
    }
}

static void add_input(const AttentionMatch *match, IndexSum *sum, Wire *input, int sign) {
    const GraphTensor *tensor = input->tensor;
    Integers dims = tensor->shape.dims;
    Wire **lengths = sign > 0 ? &sum->added_lengths : &sum->subtracted_lengths;
    if ((tensor->by_value || tensor->is_constant) && wire_is_scalar(input)) {
        double value = tensor->has_value ? tensor->value : NAN;
        sum->constant += sign * value;
        sum->has_q_length |= value == (double)match->settings.q_length;
        sum->has_kv_length |= value == (double)match->settings.kv_length;
    } else if (*lengths == NULL && dims.count > 0 &&
               integers_all_are((Integers){dims.items + 1, dims.count - 1}, 1)) {
        *lengths = input;
    } else {
        sum->is_other = true;
    }
}

static void add_term(const AttentionMatch *match, IndexSum *sum, Wire *term, int sign) {
    if (term == NULL || ++sum->operations > MOST_OPERATIONS || node_has_factors(term->maker)) {
        sum->is_other = true;
        return;
    }
    Wire *x = wiring_at(match->wiring, term->maker, API_ATTR_OPERATION_POINTWISE_XDESC);
    Wire *b = wiring_at(match->wiring, term->maker, API_ATTR_OPERATION_POINTWISE_BDESC);
    int64_t mode = node_pointwise_mode(term->maker);
    if (wire_is_input(term)) {
        add_input(match, sum, term, sign);
    } else if (mode == API_POINTWISE_GEN_INDEX) {
        add_index(sum, term, sign);
    } else if (mode == API_POINTWISE_ADD || mode == API_POINTWISE_SUB) {
        add_term(match, sum, x, sign);
        add_term(match, sum, b, mode == API_POINTWISE_ADD ? sign : -sign);
    } else if (mode == API_POINTWISE_IDENTITY || mode == API_POINTWISE_NEG) {
        add_term(match, sum, x, mode == API_POINTWISE_NEG ? -sign : sign);
    } else {
        sum->is_other = true;
    }
}

// False if another tensor is known to hold these lengths.
static bool claim_lengths(AttentionMatch *match, AttentionTensor role, Wire *lengths) {
    match_name(match, role, lengths);
    return match->tensors[role] == lengths;
}

static bool add_padding(AttentionMatch *match, const IndexSum *sum) {
    if (sum->added_lengths == NULL || sum->subtracted_lengths != NULL || sum->constant != -1 ||
        sum->query + sum->key + sum->unknown_signs != -1) {
        return false;
    }
    AttentionTensor role = sum->query != 0 ? ATTENTION_Q_LENGTHS : ATTENTION_KV_LENGTHS;
    if (sum->unknown_axes == 0 && !claim_lengths(match, role, sum->added_lengths)) {
        return false;
    }
    match->settings.padded = ANSWER_YES;
    return true;
}

static bool add_diagonal(AttentionMatch *match, const IndexSum *sum, bool follows_lengths) {
    bool is_highest = sum->query == 1;
    Diagonal *diagonal = is_highest ? &match->highest : &match->lowest;
    Wire *keys = is_highest ? sum->added_lengths : sum->subtracted_lengths;
    Wire *queries = is_highest ? sum->subtracted_lengths : sum->added_lengths;
    if (diagonal->present || (keys == NULL) != (queries == NULL) ||
        (keys != NULL && !(claim_lengths(match, ATTENTION_KV_LENGTHS, keys) &&
                           claim_lengths(match, ATTENTION_Q_LENGTHS, queries)))) {
        return false;
    }
    *diagonal = (Diagonal){
        .present = true,
        .is_unknown = !isfinite(sum->constant),
        .follows_lengths = follows_lengths || keys != NULL,
        .adds_fixed_sizes = sum->has_q_length && sum->has_kv_length,
        .limit = is_highest ? floor(sum->constant) : ceil(-sum->constant),
    };
    return true;
}

// Notes a mask that keeps the pairs for which the sum is at least 0.
static void add_inequality(AttentionMatch *match, const IndexSum *sum, bool follows_lengths) {
    int indices = abs(sum->query) + abs(sum->key) + sum->unknown_axes;
    bool understood = false;
    if (!sum->is_other && indices == 1) {
        understood = add_padding(match, sum);
    } else if (!sum->is_other && indices == 2 && sum->query * sum->key == -1) {
        understood = add_diagonal(match, sum, follows_lengths);
    }
    match->settings.other_mask |= !understood;
}

// Starts the sum for a comparison of x with b that has to give `kept`. Returns the sign that x has
// in the sum, or 0 if the mode is no ordering.
static int start_comparison(IndexSum *sum, int64_t mode, bool kept) {
    bool is_greater = mode == API_POINTWISE_CMP_GT || mode == API_POINTWISE_CMP_GE;
    bool is_strict = mode == API_POINTWISE_CMP_GT || mode == API_POINTWISE_CMP_LT;
    *sum = (IndexSum){.constant = is_strict == kept ? -1 : 0};
    sum->is_other = !is_greater && !is_strict && mode != API_POINTWISE_CMP_LE;
    return is_greater == kept ? 1 : -1;
}

static void add_condition(AttentionMatch *match, Wire *condition, bool kept, int *operations) {
    if (condition == NULL || ++*operations > MOST_OPERATIONS ||
        node_has_factors(condition->maker)) {
        match->settings.other_mask = true;
        return;
    }
    Wire *x = wiring_at(match->wiring, condition->maker, API_ATTR_OPERATION_POINTWISE_XDESC);
    Wire *b = wiring_at(match->wiring, condition->maker, API_ATTR_OPERATION_POINTWISE_BDESC);
    int64_t mode = node_pointwise_mode(condition->maker);
    if (mode == (kept ? API_POINTWISE_LOGICAL_AND : API_POINTWISE_LOGICAL_OR)) {
        add_condition(match, x, kept, operations);
        add_condition(match, b, kept, operations);
    } else if (mode == API_POINTWISE_LOGICAL_NOT || mode == API_POINTWISE_IDENTITY) {
        add_condition(match, x, kept == (mode == API_POINTWISE_IDENTITY), operations);
    } else {
        IndexSum sum;
        int sign = start_comparison(&sum, mode, kept);
        add_term(match, &sum, x, sign);
        add_term(match, &sum, b, -sign);
        // Between whole numbers, "greater" means "greater by at least 1".
        sum.is_other |= isfinite(sum.constant) && sum.constant != floor(sum.constant);
        add_inequality(match, &sum, false);
    }
}

void masks_add_condition(AttentionMatch *match, Wire *condition, bool kept) {
    int operations = 0;
    add_condition(match, condition, kept, &operations);
}

#define BAND(name)                                                                                 \
    wiring_at(match->wiring, node, API_ATTR_OPERATION_DIAGONAL_BAND_MASK_##name##DESC)

// With a left bound the operation compares key + bound with query + shift. Without one it compares
// query + shift + right bound with key. The shift is the keys' length minus the queries'.
void masks_add_band(AttentionMatch *match, const GraphNode *node) {
    const GraphValue *mode =
        graph_value(node, API_ATTR_OPERATION_DIAGONAL_BAND_MASK_COMPARISON_MODE);
    Wire *left = BAND(LEFT_BOUND_);
    Wire *bound = left != NULL ? left : BAND(SHIFT_RIGHT_BOUND_);
    IndexSum sum;
    int sign = start_comparison(&sum, mode != NULL ? mode->integer : -1, true);
    sum.query = left != NULL ? -sign : sign;
    sum.key = -sum.query;
    if (bound != NULL) {
        bool is_logged = bound->tensor->has_value;
        sum.constant += sign * (is_logged ? bound->tensor->value : NAN);
    }
    if (BAND(SEQ_LEN_KV) != NULL) {
        add_term(match, &sum, BAND(SEQ_LEN_KV), sum.query);
    }
    if (BAND(SEQ_LEN_Q) != NULL) {
        add_term(match, &sum, BAND(SEQ_LEN_Q), sum.key);
    }
    bool is_cumulative = BAND(CU_SEQ_LEN_Q) != NULL;
    sum.is_other |= is_cumulative != (BAND(CU_SEQ_LEN_KV) != NULL) ||
                    (left != NULL && BAND(SHIFT_RIGHT_BOUND_) != NULL);
    add_inequality(match, &sum, is_cumulative);
}

Answer masks_is_distance(const AttentionMatch *match, Wire *wire) {
    IndexSum sum = {0};
    add_term(match, &sum, wire, 1);
    if (sum.is_other || sum.constant != 0 || sum.added_lengths != NULL ||
        sum.subtracted_lengths != NULL) {
        return ANSWER_NO;
    }
    if (sum.unknown_axes > 0) {
        return sum.unknown_axes == 2 && sum.unknown_signs == 0 ? ANSWER_UNKNOWN : ANSWER_NO;
    }
    return sum.key == 1 && sum.query == -1 ? ANSWER_YES : ANSWER_NO;
}

// Without lengths on the device, the shift to the bottom right is just a constant in the limit.
static bool is_bottom_right(const AttentionMatch *match, double shift) {
    const Diagonal *highest = &match->highest;
    const Diagonal *first = highest->present ? highest : &match->lowest;
    if (first->follows_lengths) {
        return true;
    }
    if (!first->present || first->is_unknown || shift == 0 ||
        (highest->present && highest->limit == 0)) {
        return false;
    }
    return first->adds_fixed_sizes || (highest->present && highest->limit == shift);
}

// False if the size is too small to be that of a window or a bound.
static bool keep_size(double size, double least, int64_t *kept) {
    if (size < least || size > INT32_MAX) {
        return false;
    }
    *kept = (int64_t)size;
    return true;
}

void masks_conclude(AttentionMatch *match) {
    AttentionSettings *settings = &match->settings;
    const Diagonal *highest = &match->highest;
    const Diagonal *lowest = &match->lowest;
    double shift = (double)settings->kv_length - (double)settings->q_length;
    settings->bottom_right = is_bottom_right(match, shift);
    bool follows_lengths = highest->present ? highest->follows_lengths : lowest->follows_lengths;
    shift = settings->bottom_right && !follows_lengths ? shift : 0;

    if (highest->present) {
        settings->other_mask |=
            highest->is_unknown || !keep_size(highest->limit - shift, 0, &settings->right_bound);
    }
    if (lowest->present) {
        bool fits =
            lowest->follows_lengths == follows_lengths &&
            (lowest->is_unknown || keep_size(1 + shift - lowest->limit, 1, &settings->window));
        settings->windowed = fits ? ANSWER_YES : ANSWER_NO;
        settings->other_mask |= !fits;
    }
    Answer otherwise =
        settings->other_mask || settings->other_modifier ? ANSWER_UNKNOWN : ANSWER_NO;
    settings->causal = settings->right_bound == 0 ? ANSWER_YES : otherwise;
    settings->windowed = settings->windowed == ANSWER_YES ? ANSWER_YES : otherwise;
    settings->padded = settings->padded == ANSWER_YES ? ANSWER_YES : otherwise;
}
