#include "replay/data/attention.h"

#include <math.h>

#include "replay/data/formats.h"
#include "replay/data/scales.h"

// exp() of a float underflows below about -104 and overflows above about 89.
enum { EXTREME_SCORE = 120, DOMINANT_SCORE = 100, SCORE_RISE = 256 };
// This is beyond half precision, and beyond the finite numbers that kernels use for infinity.
enum { HUGE_SCORE = 100000 };
// Many models mask with this.
enum { FINITE_MASK = -10000 };
enum { SEQUENCE_AXIS = 2, FEATURE_AXIS = 3, ATTENTION_RANK = 4 };

const DataInput *attention_input(const DataRequest *request, AttentionTensor role) {
    const CallValues *values = &request->computation->values;
    const DataInput *input =
        request_tensor(request, attention_tensor(values->attention, values->graph, role));
    return input != NULL && input->shape.dims.count == ATTENTION_RANK ? input : NULL;
}

// The features of a row lie side by side in memory, whichever way the tensor is described.
bool attention_is_transposed(const CallValues *values, AttentionTensor role) {
    const GraphTensor *tensor = attention_tensor(values->attention, values->graph, role);
    const AttentionSettings *settings = &values->attention->settings;
    if ((role != ATTENTION_K && role != ATTENTION_V) || tensor == NULL ||
        tensor->shape.dims.count != ATTENTION_RANK) {
        return false;
    }
    int64_t features = role == ATTENTION_K ? settings->head_size : settings->v_head_size;
    const int64_t *dims = tensor->shape.dims.items;
    return dims[FEATURE_AXIS] != features ||
           (dims[SEQUENCE_AXIS] == features && tensor->shape.strides.items[SEQUENCE_AXIS] == 1);
}

// The first feature of Q and K sets the score. The others are small, and make the scores differ.
static Pattern first_feature(bool transposed, double noise, Numbers first) {
    return (Pattern){
        .row_axes = 1U << (transposed ? FEATURE_AXIS : SEQUENCE_AXIS),
        .column_axes = 1U << (transposed ? SEQUENCE_AXIS : FEATURE_AXIS),
        .usual = {.spread = noise, .noise = NOISE_UNIFORM},
        .special = first,
        .where = SPECIAL_FIRST_COLUMN,
        .period = 1,
    };
}

// The other features are whole numbers. That makes the products exact, and so the tolerance small.
static void choose_huge_scores(DataRequest *request, DataSet set, double product) {
    const DataInput *q = attention_input(request, ATTENTION_Q);
    const DataInput *k = attention_input(request, ATTENTION_K);
    double query = power_of_two_below(sqrt(fabs(product)));
    if (!input_has_numbers(q, 16) || !input_has_numbers(k, 16) ||
        4 * query > fmin(input_limit(q), input_limit(k))) {
        return;
    }
    Pattern pattern = first_feature(false, 1, (Numbers){.mean = query});
    pattern.usual.noise = NOISE_INTEGERS;
    request_give(request, set, q, pattern);
    pattern = first_feature(attention_is_transposed(&request->computation->values, ATTENTION_K), 1,
                            (Numbers){.mean = round(product / query)});
    pattern.usual.noise = NOISE_INTEGERS;
    request_give(request, set, k, pattern);
}

// On mild data a long row's result is an average near 0, which hides a key that was left out or
// taken from the wrong place. Here the scores have a standard deviation of 4 to 8.
static void choose_sharp_scores(DataRequest *request, double scale, int64_t head_size) {
    double product = power_of_two_below(24 / (fabs(scale) * sqrt((double)head_size)));
    double query = power_of_two_below(sqrt(product));
    request_give_numbers(request, DATA_SHARP_SCORES, attention_input(request, ATTENTION_Q),
                         (Numbers){.spread = query, .noise = NOISE_UNIFORM});
    request_give_numbers(request, DATA_SHARP_SCORES, attention_input(request, ATTENTION_K),
                         (Numbers){.spread = product / query, .noise = NOISE_UNIFORM});
}

static void choose_scores(DataRequest *request, const AttentionSettings *settings) {
    const DataInput *q = attention_input(request, ATTENTION_Q);
    const DataInput *k = attention_input(request, ATTENTION_K);
    if (!input_has_numbers(q, 8) || !input_has_numbers(k, 8) || settings->head_size < 1) {
        return;
    }
    double scale = attention_replayed_scale(&request->computation->values);
    if (!(fabs(scale) > 0x1p-20 && fabs(scale) < 0x1p20)) {
        return;
    }
    double query = power_of_two_below(sqrt(EXTREME_SCORE / fabs(scale)));
    double key_for_one = 1 / (scale * query); // the first feature of a key whose score is 1
    if (fabs(key_for_one) * SCORE_RISE > input_limit(k)) {
        return;
    }
    choose_sharp_scores(request, scale, settings->head_size);
    choose_huge_scores(request, DATA_HUGE_SCORES, HUGE_SCORE / scale);
    choose_huge_scores(request, DATA_HUGE_NEGATIVE_SCORES, -HUGE_SCORE / scale);
    // The other features move a score by about 1/2.
    double noise = power_of_two_below(sqrt(2 / (fabs(scale) * sqrt((double)settings->head_size))));
    bool transposed = attention_is_transposed(&request->computation->values, ATTENTION_K);
    uint64_t keys = (uint64_t)k->shape.dims.items[transposed ? FEATURE_AXIS : SEQUENCE_AXIS];
    if (keys < 1) {
        return;
    }
    double slope = power_of_two_below(fabs(key_for_one) * SCORE_RISE / (double)keys);
    const struct {
        DataSet set;
        Numbers key;
    } rows[] = {
        {DATA_LOW_SCORES, {.mean = -EXTREME_SCORE * key_for_one}},
        {DATA_HIGH_SCORES, {.mean = EXTREME_SCORE * key_for_one}},
        {DATA_DOMINANT_KEY, {.mean = DOMINANT_SCORE * key_for_one}},
        {DATA_RISING_SCORES, {.slope = copysign(slope, scale)}},
        {DATA_FALLING_SCORES, {.slope = -copysign(slope, scale)}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        Pattern key = first_feature(transposed, noise, rows[i].key);
        if (rows[i].set == DATA_DOMINANT_KEY) {
            key.period = keys;
            key.phase = keys * 2 / 3;
            key.usual.spread = noise / 4; // the first feature of the other keys is noise too
        }
        request_give(request, rows[i].set, k, key);
        request_give(request, rows[i].set, q,
                     first_feature(false, noise, (Numbers){.mean = query}));
    }
}

// A batch that is padded on the left has such masks. Whole tiles of a row are hidden before its
// first visible key, which is hard for a softmax that keeps a running maximum.
static void choose_masks(DataRequest *request, const AttentionSettings *settings) {
    const DataInput *bias = attention_input(request, ATTENTION_BIAS);
    if (!input_has_numbers(bias, 16) || bias->shape.dims.items[3] < 2) {
        return;
    }
    uint64_t queries = (uint64_t)bias->shape.dims.items[2];
    uint64_t keys = (uint64_t)bias->shape.dims.items[3];
    bool has_band = settings->causal != ANSWER_NO || settings->windowed != ANSWER_NO ||
                    settings->right_bound != SIZE_UNKNOWN || settings->other_mask;
    Pattern mask = {
        .row_axes = 1U << 2,
        .column_axes = 1U << 3,
        .special = {.mean = -INFINITY},
        .where = has_band ? SPECIAL_BEFORE_DIAGONAL : SPECIAL_LEADING_COLUMNS,
        .period = keys * 2 / 3,
    };
    request_give(request, DATA_INFINITE_MASK, bias, mask);
    Pattern lowest = mask;
    lowest.special.mean = -input_limit(bias);
    request_give(request, DATA_LOWEST_MASK, bias, lowest);
    if (queries > 1) {
        mask.where = SPECIAL_ROWS;
        mask.period = 7;
        mask.phase = 1;
        request_give(request, DATA_EMPTY_ROWS, bias, mask);
        mask.special.mean = FINITE_MASK;
        request_give(request, DATA_LOW_ROWS, bias, mask);
    }
}

// The results are averages of V, so they fit whatever V does. A kernel adds them up in a float
// before it divides, which is why a bfloat16 stays far from its limit.
static void choose_values(DataRequest *request, const AttentionSettings *settings) {
    const DataInput *v = attention_input(request, ATTENTION_V);
    if (!settings->is_backward && !settings->other_operations && settings->dropout < 0.5 &&
        input_has_numbers(v, 16)) {
        double size = power_of_two_below(fmin(input_limit(v) / 4, 0x1p60));
        request_give_numbers(request, DATA_LARGE_VALUES, v,
                             (Numbers){size, .spread = size / 2, .noise = NOISE_UNIFORM});
    }
}

// Training in half precision scales its loss until the gradients nearly overflow.
static void choose_gradients(DataRequest *request) {
    const DataInput *gradient = attention_input(request, ATTENTION_DO);
    if (input_has_numbers(gradient, 16)) {
        double size = power_of_two_below(fmin(input_limit(gradient) / 64, 0x1p40));
        request_give_numbers(request, DATA_LARGE_GRADIENTS, gradient,
                             (Numbers){.spread = size, .noise = NOISE_UNIFORM});
    }
}

void choose_attention_data(DataRequest *request) {
    const AttentionSettings *settings = &request->computation->values.attention->settings;
    choose_scores(request, settings);
    choose_masks(request, settings);
    choose_values(request, settings);
    choose_gradients(request);
}
