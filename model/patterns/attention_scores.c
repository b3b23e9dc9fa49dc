#include "model/patterns/attention_scores.h"

#include <math.h>

#include "model/patterns/attention_masks.h"

// A mask replaces a score with minus infinity, or with a number that has the same effect.
static const double HIGHEST_MASK_VALUE = -1e4;

// One operation on the way from a product to the next.
typedef struct {
    const GraphNode *node;
    Wire *from, *to;
    Wire *other;  // the second operand of a binary operation
    int64_t mode; // -1 unless it is a plain pointwise operation that reads the scores once
    bool is_first_operand;
} Step;

static bool bears(const Wire *wire, unsigned mark) {
    return wire != NULL && (wire->marks & mark) != 0;
}

// The step that makes `to`. Its `from` is NULL if no operand bears the mark.
static Step step_before(const Wiring *wiring, Wire *to, unsigned mark) {
    const GraphNode *node = to->maker;
    Step step = {.node = node, .to = to, .mode = node_pointwise_mode(node)};
    Wire *x = wiring_input(wiring, node);
    Wire *b = wiring_at(wiring, node, API_ATTR_OPERATION_POINTWISE_BDESC);
    step.is_first_operand = bears(x, mark);
    step.from = step.is_first_operand ? x : bears(b, mark) ? b : NULL;
    step.other = step.is_first_operand ? b : x;
    if (bears(step.other, mark) || node_has_factors(node)) {
        step.mode = -1;
    }
    return step;
}

static bool scales(const Step *step) {
    return step->other != NULL && wire_is_scalar(step->other) &&
           (step->mode == API_POINTWISE_MUL ||
            (step->mode == API_POINTWISE_DIV && step->is_first_operand));
}

static double value_of(const Wire *scalar) {
    return scalar->tensor->has_value ? scalar->tensor->value : NAN;
}

// Whether the three steps compute c * tanh(x / c).
static bool is_soft_cap(const Step *steps) {
    if (!scales(&steps[0]) || steps[1].mode != API_POINTWISE_TANH_FWD || !scales(&steps[2]) ||
        steps[2].mode != API_POINTWISE_MUL) {
        return false;
    }
    double inner = value_of(steps[0].other);
    double cap = value_of(steps[2].other);
    return steps[0].mode == API_POINTWISE_DIV ? steps[0].other == steps[2].other || inner == cap
                                              : fabs(inner * cap - 1) < 1e-5;
}

static Answer is_alibi(AttentionMatch *match, const Wire *term) {
    if (node_pointwise_mode(term->maker) != API_POINTWISE_MUL || node_has_factors(term->maker)) {
        return ANSWER_NO;
    }
    Wire *x = wiring_input(match->wiring, term->maker);
    Wire *b = wiring_other_operand(match->wiring, term->maker, x);
    Wire *slopes = wire_is_input(x) ? x : b;
    if (!wire_is_input(slopes) || wire_dimension(slopes, -1) != 1 ||
        wire_dimension(slopes, -2) != 1) {
        return ANSWER_NO;
    }
    Answer answer = masks_is_distance(match, slopes == x ? b : x);
    match_name(match, ATTENTION_ALIBI_SLOPES, answer != ANSWER_NO ? slopes : NULL);
    return answer;
}

static void read_addition(AttentionMatch *match, Wire *term) {
    Wire *given = wiring_before_views(match->wiring, term);
    Answer alibi = is_alibi(match, term);
    if (alibi != ANSWER_NO) {
        match->settings.alibi = alibi;
        return;
    }
    match->settings.bias = true;
    match_name(match, ATTENTION_BIAS, wire_is_input(given) ? given : NULL);
    // A term that the graph computes may be a mask of any shape.
    match->settings.other_mask |= !wire_is_input(given);
}

// A graph that is only being built has no values yet, and the value on a device is never logged.
static bool is_value_within(const Wire *wire, double lowest, double highest) {
    if (wire == NULL || !wire_is_scalar(wire)) {
        return false;
    }
    const GraphTensor *tensor = wire->tensor;
    return tensor->has_value ? tensor->value >= lowest && tensor->value <= highest
                             : tensor->by_value;
}

static void read_selection(AttentionMatch *match, const Step *step) {
    masks_add_condition(match,
                        wiring_at(match->wiring, step->node, API_ATTR_OPERATION_POINTWISE_TDESC),
                        step->is_first_operand);
}

// False if the step is no mask.
static bool read_mask(AttentionMatch *match, const Step *step) {
    bool is_band = node_is(step->node, API_BACKEND_OPERATION_DIAGONAL_BAND_MASK_DESCRIPTOR);
    if (!is_band && step->mode != API_POINTWISE_BINARY_SELECT) {
        return false;
    }
    Wire *value =
        is_band ? wiring_at(match->wiring, step->node, API_ATTR_OPERATION_DIAGONAL_BAND_MASK_BDESC)
                : step->other;
    if (!is_value_within(value, -INFINITY, HIGHEST_MASK_VALUE)) {
        // It may also replace what an earlier mask has left out.
        match->settings.other_mask = true;
        match->lowest = match->highest = (Diagonal){0};
    } else if (is_band) {
        masks_add_band(match, step->node);
    } else {
        read_selection(match, step);
    }
    return true;
}

// A score that was masked need not stay so when a function is applied to it.
static void forget_masks(AttentionMatch *match) {
    match->settings.other_mask |= match->lowest.present || match->highest.present;
    match->lowest = match->highest = (Diagonal){0};
}

// In FP8, the last two factors on the device undo the scaling of Q and K. Returns how many steps
// at the start are factors.
static size_t read_leading_factors(AttentionMatch *match, const Step *steps, size_t count) {
    size_t end = 0;
    size_t on_device = 0;
    while (end < count && scales(&steps[end]) && !(end + 2 < count && is_soft_cap(&steps[end]))) {
        on_device += !steps[end++].other->tensor->by_value;
    }
    bool descales =
        match->settings.fp8 && on_device >= 2 && match->tensors[ATTENTION_DESCALE_Q] == NULL;
    for (size_t i = 0; i < end; i++) {
        Wire *factor = steps[i].other;
        if (descales && !factor->tensor->by_value && on_device-- <= 2) {
            match_name(match, on_device == 1 ? ATTENTION_DESCALE_Q : ATTENTION_DESCALE_K, factor);
        } else {
            match_scale_by(match, factor, steps[i].mode == API_POINTWISE_DIV);
        }
    }
    return end;
}

static bool is_stats_step(const Step *step) {
    return step->mode == API_POINTWISE_SUB && step->is_first_operand &&
           wire_is_input(step->other) && wire_dimension(step->other, -1) == 1 &&
           wire_dimension(step->other, -2) == wire_dimension(step->from, -2);
}

static void read_steps(AttentionMatch *match, const Step *steps, size_t count, const Step *stats) {
    AttentionSettings *settings = &match->settings;
    bool is_linear = true; // a factor here still multiplies Q times K
    for (size_t i = read_leading_factors(match, steps, count); i < count; i++) {
        const Step *step = &steps[i];
        if (step == stats) {
            is_linear = false;
        } else if (i + 2 < count && is_soft_cap(step) && settings->soft_cap == 0) {
            i += 2;
            settings->soft_cap = value_of(steps[i].other);
            match_name(match, ATTENTION_SOFT_CAP, steps[i].other);
            forget_masks(match);
            is_linear = false;
        } else if (scales(step) && is_linear) {
            match_scale_by(match, step->other, step->mode == API_POINTWISE_DIV);
            if (value_of(step->other) <= 0) {
                forget_masks(match);
            }
        } else if (step->mode == API_POINTWISE_ADD && step->other != NULL) {
            read_addition(match, step->other);
        } else if (step->mode != API_POINTWISE_IDENTITY && !read_mask(match, step)) {
            settings->other_modifier = true;
            forget_masks(match);
            is_linear = false;
        }
    }
    if (settings->other_modifier && match->tensors[ATTENTION_SCALE] == NULL) {
        settings->scale = NAN; // The modifier may hold it.
    }
}

bool scores_read(AttentionMatch *match, Wire *first, Wire *last, unsigned mark,
                 bool subtracts_stats) {
    size_t most = match->wiring->graph->node_count;
    Step *end = ARENA_NEW(&match->wiring->arena, Step, most) + most;
    Step *start = end;
    const Step *stats = NULL;
    for (Wire *wire = last; wire != first; wire = start->from) {
        if (wire == NULL || (size_t)(end - start) == most) {
            return false;
        }
        *--start = step_before(match->wiring, wire, mark);
        stats = stats == NULL && subtracts_stats && is_stats_step(start) ? start : stats;
    }
    if (first == NULL || (subtracts_stats && stats == NULL)) {
        return false;
    }
    match_name(match, ATTENTION_SCORES, stats != NULL ? stats->from : last);
    match_name(match, ATTENTION_STATS, stats != NULL ? stats->other : NULL);
    read_steps(match, start, (size_t)(end - start), stats);
    return true;
}

// False if the tensor is no dropout mask.
static bool read_dropout_mask(AttentionMatch *match, Wire *operand) {
    Wire *mask = wiring_before_views(match->wiring, operand);
    const GraphNode *rng = mask != NULL ? mask->maker : NULL;
    bool is_given = wire_is_input(mask) && wire_dimension(mask, -1) == match->settings.kv_length;
    if (match->tensors[ATTENTION_DROPOUT_MASK] != NULL ||
        !(is_given || node_is(rng, API_BACKEND_OPERATION_RNG_DESCRIPTOR))) {
        return false;
    }
    match_name(match, ATTENTION_DROPOUT_MASK, mask);
    match_name(match, ATTENTION_SEED, wiring_at(match->wiring, rng, API_ATTR_OPERATION_RNG_SEED));
    match_name(match, ATTENTION_RNG_OFFSET,
               wiring_at(match->wiring, rng, API_ATTR_OPERATION_RNG_OFFSET_DESC));
    match->settings.given_dropout_mask = is_given;
    match->settings.dropout = NAN;
    if (!is_given && graph_value_or_zero(rng, API_ATTR_RNG_DISTRIBUTION).integer ==
                         API_RNG_DISTRIBUTION_BERNOULLI) {
        const GraphValue *kept = graph_value(rng, API_ATTR_RNG_BERNOULLI_DIST_PROBABILITY);
        match->settings.dropout = kept != NULL ? 1 - kept->real : NAN;
    }
    return true;
}

static bool ends_softmax(const Step *step, unsigned mark) {
    return step->mode == API_POINTWISE_EXP || bears(step->other, mark) ||
           node_is(step->node, API_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR);
}

Wire *probabilities_read(AttentionMatch *match, Wire *operand, unsigned mark) {
    Wire *dropout_scale = NULL;
    Wire *wire = operand;
    for (size_t left = match->wiring->graph->node_count; left > 0 && wire != NULL; left--) {
        Step step = step_before(match->wiring, wire, mark);
        match_amax(match, wire, ATTENTION_AMAX_S);
        if (ends_softmax(&step, mark)) {
            bool drops = match->tensors[ATTENTION_DROPOUT_MASK] != NULL;
            match_name(match, ATTENTION_DROPOUT_SCALE, drops ? dropout_scale : NULL);
            match_name(match, ATTENTION_DROPPED, wire);
            match->settings.other_modifier |= !drops && dropout_scale != NULL;
            return wire;
        }
        if (scales(&step) && match->settings.fp8 && !step.other->tensor->by_value &&
            match->tensors[ATTENTION_SCALE_S] == NULL) {
            match_name(match, ATTENTION_SCALE_S, step.other);
        } else if (scales(&step) && dropout_scale == NULL) {
            dropout_scale = step.other;
            match_name(match, ATTENTION_DROPPED, wire);
        } else if (step.mode == API_POINTWISE_MUL && read_dropout_mask(match, step.other)) {
            match_name(match, ATTENTION_DROPPED, wire);
        } else if (step.mode == API_POINTWISE_BINARY_SELECT && is_value_within(step.other, 0, 0) &&
                   match->settings.is_backward) {
            read_selection(match, &step);
        } else if (!node_is_view(step.node) &&
                   !node_is(step.node, API_BACKEND_OPERATION_BLOCK_SCALE_QUANTIZE_DESCRIPTOR) &&
                   !node_is(step.node, API_BACKEND_OPERATION_BLOCK_SCALE_DEQUANTIZE_DESCRIPTOR)) {
            // This may be dropout in another form.
            match->settings.other_modifier = true;
            match->settings.dropout = match->settings.dropout == 0 ? NAN : match->settings.dropout;
        }
        wire = step.from;
    }
    return NULL;
}
