#include "model/patterns/attention_softmax.h"

static bool is_made_by(const Wire *wire, int64_t mode) {
    return wire != NULL && node_pointwise_mode(wire->maker) == mode &&
           !node_has_factors(wire->maker);
}

static Wire *first_operand(const Wiring *wiring, const Wire *wire) {
    return wiring_at(wiring, wire->maker, API_ATTR_OPERATION_POINTWISE_XDESC);
}

static Wire *second_operand(const Wiring *wiring, const Wire *wire) {
    return wiring_at(wiring, wire->maker, API_ATTR_OPERATION_POINTWISE_BDESC);
}

static bool reduces(const Wiring *wiring, const Wire *wire, int64_t reduction, const Wire *matrix) {
    return wire != NULL && node_is_reduction(wire->maker, reduction) &&
           wiring_input(wiring, wire->maker) == matrix;
}

static bool has_one_value_a_row(const Wire *wire, const Wire *matrix) {
    Integers all = matrix->tensor->shape.dims;
    Integers kept = wire->tensor->shape.dims;
    return all.count == kept.count && wire_dimension(wire, -1) == 1 &&
           integers_same((Integers){all.items, all.count - 1},
                         (Integers){kept.items, kept.count - 1});
}

// Whether `wire` reduces each row of the matrix. A sink takes part as one more column, which the
// graph joins to the reduction with the pointwise `mode`. Then `extra` is set to that column. The
// frontend gives the right shape only to the joined result.
static bool is_row_result(const Wiring *wiring, const Wire *wire, int64_t reduction, int64_t mode,
                          const Wire *matrix, Wire **extra) {
    if (wire == NULL || matrix == NULL || !has_one_value_a_row(wire, matrix)) {
        return false;
    }
    if (!is_made_by(wire, mode)) {
        return reduces(wiring, wire, reduction, matrix);
    }
    Wire *x = first_operand(wiring, wire);
    Wire *b = second_operand(wiring, wire);
    *extra = reduces(wiring, x, reduction, matrix) ? b : x;
    return reduces(wiring, *extra == b ? x : b, reduction, matrix);
}

// The tensor itself if the caller gets it, or else a copy that the caller gets; or NULL.
static Wire *as_output(const Wiring *wiring, Wire *wire) {
    for (const Reader *reader = wire->readers; wire->tensor->is_virtual && reader != NULL;
         reader = reader->next) {
        Wire *copy = wiring_output(wiring, reader->node);
        if (node_is_view(reader->node) && copy != NULL && !copy->tensor->is_virtual) {
            return copy;
        }
    }
    return wire;
}

// stats = max + log(sum)
static void find_stats(AttentionMatch *match, const Wire *max, const Wire *sum) {
    const Wiring *wiring = match->wiring;
    for (const Reader *reader = max->readers; reader != NULL; reader = reader->next) {
        Wire *stats = wiring_output(wiring, reader->node);
        const Wire *logarithm = wiring_other_operand(wiring, reader->node, max);
        if (is_made_by(stats, API_POINTWISE_ADD) && is_made_by(logarithm, API_POINTWISE_LOG) &&
            first_operand(wiring, logarithm) == sum) {
            match_name(match, ATTENTION_STATS, as_output(wiring, stats));
        }
    }
}

// Finds the two operands of `exponentials / sum` or `exponentials * (1 / sum)`.
static bool split_quotient(const Wiring *wiring, const Wire *quotient, Wire **exponentials,
                           Wire **sum) {
    Wire *x = first_operand(wiring, quotient);
    Wire *b = second_operand(wiring, quotient);
    Wire *inverse = is_made_by(x, API_POINTWISE_RECIPROCAL) ? x : b;
    if (is_made_by(quotient, API_POINTWISE_DIV)) {
        *exponentials = x;
        *sum = b;
    } else if (is_made_by(quotient, API_POINTWISE_MUL) &&
               is_made_by(inverse, API_POINTWISE_RECIPROCAL)) {
        *exponentials = inverse == x ? b : x;
        *sum = first_operand(wiring, inverse);
    }
    return is_made_by(*exponentials, API_POINTWISE_EXP);
}

// Returns the sink if `term` is exp(sink - max), or exp(sink) where `max` is NULL.
static Wire *sink_of(const Wiring *wiring, const Wire *term, const Wire *max) {
    Wire *sink = is_made_by(term, API_POINTWISE_EXP) ? first_operand(wiring, term) : NULL;
    if (max != NULL) {
        bool is_shifted =
            is_made_by(sink, API_POINTWISE_SUB) && second_operand(wiring, sink) == max;
        sink = is_shifted ? first_operand(wiring, sink) : NULL;
    }
    return wire_is_input(sink) ? sink : NULL;
}

static Wire *read_composed(AttentionMatch *match, const Wire *probabilities) {
    const Wiring *wiring = match->wiring;
    Wire *exponentials = NULL;
    Wire *sum = NULL;
    Wire *sink_term = NULL;
    if (!split_quotient(wiring, probabilities, &exponentials, &sum) ||
        !is_row_result(wiring, sum, API_REDUCE_TENSOR_ADD, API_POINTWISE_ADD, exponentials,
                       &sink_term)) {
        return NULL;
    }
    Wire *exponents = first_operand(wiring, exponentials);
    Wire *scores = exponents;
    Wire *max = NULL;
    Wire *least_max = NULL;
    if (is_made_by(exponents, API_POINTWISE_SUB) &&
        is_row_result(wiring, second_operand(wiring, exponents), API_REDUCE_TENSOR_MAX,
                      API_POINTWISE_MAX, first_operand(wiring, exponents), &least_max)) {
        scores = first_operand(wiring, exponents);
        max = second_operand(wiring, exponents);
        match_name(match, ATTENTION_ROW_MAX, as_output(wiring, max));
        find_stats(match, max, sum);
    }
    match_name(match, ATTENTION_EXPONENTS, exponents);
    match_name(match, ATTENTION_ROW_SUM, as_output(wiring, sum));
    match_name(match, ATTENTION_SINK, sink_of(wiring, sink_term, max));
    match->settings.other_modifier |= sink_term != NULL && match->tensors[ATTENTION_SINK] == NULL;
    return scores;
}

#define SOFTMAX(name)                                                                              \
    wiring_at(match->wiring, probabilities->maker, API_ATTR_OPERATION_SOFTMAX_##name)

Wire *softmax_read(AttentionMatch *match, Wire *probabilities) {
    if (probabilities == NULL) {
        return NULL;
    }
    match_name(match, ATTENTION_PROBABILITIES, probabilities);
    if (!node_is(probabilities->maker, API_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR)) {
        return read_composed(match, probabilities);
    }
    match_name(match, ATTENTION_STATS, SOFTMAX(STATS_DESC));
    match_name(match, ATTENTION_ROW_MAX, SOFTMAX(MAX_DESC));
    match_name(match, ATTENTION_ROW_SUM, SOFTMAX(SUM_EXP_DESC));
    match_name(match, ATTENTION_SINK, SOFTMAX(SINK_DESC));
    return SOFTMAX(YDESC) == probabilities ? SOFTMAX(XDESC) : NULL;
}
