#include "replay/verdict/output_faults.h"

#include <inttypes.h>

static void add_hits(Text *faults, const OutputFindings *output, ElementHits hits,
                     const char *what) {
    text_separate(faults, "; ");
    text_printf(faults, "%s has %s element%s %s at ", output->name, figure_count(hits.count).text,
                plural(hits.count), what);
    RefBox whole = ref_whole(&output->shape);
    int64_t index[REF_RANK];
    ref_index_in(&whole, hits.first, index);
    for (int d = 0; d == 0 || d < output->shape.rank; d++) {
        text_printf(faults, "%c%" PRId64, d == 0 ? '[' : ',', index[d]);
    }
    text_add(faults, "]");
}

static void add_sample_size(Text *faults, const RefComparison *comparison) {
    if (comparison->visited < comparison->elements) {
        text_printf(faults, ", among the %s that were compared",
                    figure_count((uint64_t)comparison->compared).text);
    }
}

static CheckKind describe_wrong(const OutputFindings *output, Text *faults) {
    const RefComparison *comparison = output->comparison;
    const RefElement *worst = &comparison->worst;
    if (comparison->not_finite > 0 && !isfinite(worst->got)) {
        add_hits(faults, output, (ElementHits){(uint64_t)comparison->not_finite, worst->position},
                 "of NaN or Inf, the first");
        add_sample_size(faults, comparison);
        text_printf(faults, ", where the reference is %s (%g)",
                    isfinite(worst->expected) ? "finite and fits the type" : "not that",
                    worst->expected);
        return CHECK_NOT_FINITE;
    }
    add_hits(faults, output, (ElementHits){(uint64_t)comparison->wrong, worst->position},
             "beyond the tolerance, the worst");
    add_sample_size(faults, comparison);
    text_printf(faults,
                ": cuDNN gives %.9g and the reference %.9g, and rounding explains a difference of "
                "%.2g",
                worst->got, worst->expected, worst->bound);
    return CHECK_REFERENCE;
}

CheckKind judge_output(const OutputFindings *output, bool is_hard_data, Text *faults) {
    const RefComparison *comparison = output->comparison;
    bool is_whole = comparison != NULL && comparison->visited == comparison->elements;
    bool is_all_defined =
        (comparison == NULL || comparison->undefined == 0) && (is_whole || !is_hard_data);
    if (is_all_defined && output->unwritten.count > 0) {
        add_hits(faults, output, output->unwritten, "left unwritten, the first");
        return CHECK_UNWRITTEN;
    }
    if (comparison != NULL && comparison->wrong > 0) {
        // A maximum or a comparison can turn NaN from the padding into a wrong finite number.
        CheckKind kind = describe_wrong(output, faults);
        text_add(faults,
                 output->has_nan_padding
                     ? ", so cuDNN reads the padding, and its caller has to keep that finite"
                     : ", so cuDNN is wrong");
        return output->has_nan_padding ? CHECK_READS_PADDING : kind;
    }
    if (is_hard_data) {
        return CHECK_NONE;
    }
    if (comparison != NULL && comparison->overflowed > 0) {
        if (is_all_defined && output->not_finite.count > 0) {
            add_hits(faults, output, output->not_finite, "of NaN or Inf, the first");
        } else {
            text_separate(faults, "; ");
            text_printf(faults, "%s has %s elements of NaN or Inf", output->name,
                        figure_count((uint64_t)comparison->overflowed).text);
        }
        text_add(faults, ", where the reference also outgrows the type, so the data is too large "
                         "and cuDNN is not at fault");
        return CHECK_DATA_TOO_LARGE;
    }
    if (is_all_defined && !is_whole && output->not_finite.count > 0) {
        add_hits(faults, output, output->not_finite, "of NaN or Inf, the first");
        text_add(faults, ", where there is no reference to tell whether the data is too large");
        return CHECK_NOT_FINITE;
    }
    return CHECK_NONE;
}
