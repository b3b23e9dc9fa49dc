#include "replay/checks/accuracy.h"

#include <float.h>
#include <math.h>

#include "replay/checks/views.h"

enum { FEWEST_SAMPLES = 64, TERMS_IN_ALL = 1 << 25 };

// A convolution gets further spatial dimensions, and a matmul further batch dimensions, of size 1.
static View widened(const PlacedBuffers *buffers, int index, char *block) {
    View narrow = {0};
    view_of_buffer(buffers, (size_t)index, block, &narrow);
    View wide = narrow;
    wide.rank = PRODUCT_RANK;
    int shift =
        buffers->recipe->product.formula.kind == PRODUCT_MATMUL ? PRODUCT_RANK - narrow.rank : 0;
    for (int d = 0; d < PRODUCT_RANK; d++) {
        bool given = d >= shift && d - shift < narrow.rank;
        wide.dims[d] = given ? narrow.dims[d - shift] : 1;
        wide.strides[d] = given ? narrow.strides[d - shift] : 0;
    }
    return wide;
}

static unsigned sample_count(const ReferenceJob *job) {
    uint64_t count = TERMS_IN_ALL / (reference_terms(job) + 1);
    count = count < FEWEST_SAMPLES ? FEWEST_SAMPLES : count > MOST_SAMPLES ? MOST_SAMPLES : count;
    uint64_t outputs = 1;
    for (int d = 0; d < PRODUCT_RANK; d++) {
        outputs *= (uint64_t)job->result.dims[d];
    }
    return (unsigned)(outputs < count ? outputs : count);
}

// Winograd and FFT spread the errors of large outputs over their small neighbours, and numbers near
// zero lose their precision. So no output is taken as smaller than the mean, or than that limit.
static double least_size(const ReferenceJob *job, const Sample *samples, unsigned count) {
    double mean = 0;
    for (unsigned i = 0; i < count; i++) {
        mean += samples[i].size / count;
    }
    return fmax(mean, job->result.type == NUMBER_HALF     ? 0x1p-14
                      : job->result.type == NUMBER_DOUBLE ? DBL_MIN
                                                          : FLT_MIN);
}

int accuracy_measure(const PlacedBuffers *buffers, char *before, Accuracy *accuracy, Text *faults) {
    enum { ROUNDINGS = 16, SUM_ROUNDINGS = 4 };
    const Product *product = &buffers->recipe->product;
    ReferenceJob job = {product->formula, widened(buffers, product->a, before),
                        widened(buffers, product->b, before),
                        .result = widened(buffers, product->result, buffers->block)};
    for (int i = 0; i < job.formula.step_count; i++) {
        if (job.formula.steps[i].kind != FUSED_RELU) {
            job.operands[i] = widened(buffers, product->operands[i], before);
        }
    }
    static Sample samples[MOST_SAMPLES];
    unsigned count = sample_count(&job);
    int error = reference_sample(&job, buffers->step->place.number, samples, count);
    *accuracy =
        (Accuracy){0, ROUNDINGS * product->rounding + SUM_ROUNDINGS * product->sum_rounding *
                                                          sqrt((double)reference_terms(&job))};
    double least = least_size(&job, samples, count);
    const Sample *worst = samples;
    unsigned wrong = 0;
    for (unsigned i = 0; i < count && error == 0; i++) {
        double relative =
            fabs(samples[i].found - samples[i].expected) / fmax(samples[i].size, least);
        wrong += relative > accuracy->tolerance;
        if (relative > accuracy->error) {
            accuracy->error = relative;
            worst = &samples[i];
        }
    }
    View result;
    if (wrong > 0 && view_of_buffer(buffers, (size_t)product->result, buffers->block, &result)) {
        text_separate(faults, "; ");
        text_printf(faults,
                    "%u of %u sampled elements of %s differ from the reference, the worst at ",
                    wrong, count, buffers->recipe->buffers[product->result].name);
        view_add_index(faults, &result, worst->offset);
        text_printf(faults, " (%g for %g: an error of %.2g, where %.2g is allowed)", worst->found,
                    worst->expected, accuracy->error, accuracy->tolerance);
    }
    return error;
}
