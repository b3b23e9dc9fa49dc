#include "replay/data/scales.h"

#include <math.h>

#include "base/memory.h"
#include "model/patterns/attention.h"
#include "replay/data/formats.h"

// Each descale undoes its scale, as in training. None is 1, so a scale that is not applied shows.
static const struct {
    AttentionTensor role;
    double value;
} fp8_scales[] = {
    {ATTENTION_DESCALE_Q, 0.5},       {ATTENTION_DESCALE_K, 0.5},  {ATTENTION_DESCALE_V, 0.5},
    {ATTENTION_DESCALE_DO, 0.5},      {ATTENTION_SCALE_S, 64},     {ATTENTION_DESCALE_S, 1.0 / 64},
    {ATTENTION_SCALE_O, 4},           {ATTENTION_DESCALE_O, 0.25}, {ATTENTION_SCALE_DP, 16},
    {ATTENTION_DESCALE_DP, 1.0 / 16}, {ATTENTION_SCALE_DQ, 2},     {ATTENTION_SCALE_DK, 2},
    {ATTENTION_SCALE_DV, 2},
};

bool attention_device_scalar(const CallValues *values, const GraphTensor *tensor, double *value) {
    const Attention *attention = values->attention;
    if (attention == NULL || tensor == NULL || tensor->by_value ||
        !integers_all_are(tensor->shape.dims, 1) || tensor->shape.type == NULL ||
        tensor->shape.type->id != API_DATA_FLOAT) {
        return false;
    }
    if (tensor == attention_tensor(attention, values->graph, ATTENTION_SCALE)) {
        *value = power_of_two_below(1 / sqrt(fmax(1, (double)attention->settings.head_size)));
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(fp8_scales); i++) {
        if (tensor == attention_tensor(attention, values->graph, fp8_scales[i].role)) {
            *value = fp8_scales[i].value;
            return true;
        }
    }
    return false;
}

// A by-value tensor whose value the log lacks is 1 in the replay.
static double replayed_factor(const CallValues *values, AttentionTensor role) {
    const GraphTensor *tensor = attention_tensor(values->attention, values->graph, role);
    double value = tensor != NULL && tensor->has_value ? tensor->value : 1;
    attention_device_scalar(values, tensor, &value);
    return value;
}

double attention_replayed_scale(const CallValues *values) {
    double logged = values->attention->settings.scale;
    return (isnan(logged) ? replayed_factor(values, ATTENTION_SCALE) : logged) *
           replayed_factor(values, ATTENTION_DESCALE_Q) *
           replayed_factor(values, ATTENTION_DESCALE_K);
}

// The default numbers have a root mean square of about 0.8. With this factor a layer shrinks what
// passes through it, in either direction, so no depth and no length makes it overflow.
double weight_factor(const CallValues *values) {
    static const char *const widths[] = {"rnnDesc.hiddenSize", "rnnDesc.inputSize",
                                         "attnDesc.qSize", "attnDesc.kSize", "attnDesc.vSize"};
    double widest = 0;
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        widest = fmax(widest, (double)integer_at(values->arguments, widths[i], 0));
    }
    return widest >= 1 ? power_of_two_below(0.7 / sqrt(widest)) : 1;
}
