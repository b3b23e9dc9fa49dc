#include "replay/checks/outputs.h"

#include "kernels/scan.h"
#include "replay/checks/views.h"
#include "replay/reference/builder.h"

bool check_went_well(CheckResult *result, int error) {
    result->error = result->error != 0 ? result->error : error;
    return result->error == 0;
}

// A fault of cuDNN's matters more than data that is too large.
void check_note_fault(CheckResult *result, CheckKind kind) {
    if (kind != CHECK_NONE &&
        (result->first_fault == CHECK_NONE || result->first_fault == CHECK_DATA_TOO_LARGE)) {
        result->first_fault = kind;
    }
}

bool buffer_is_result(const PlacedBuffers *buffers, size_t index) {
    Role role = buffers->recipe->buffers[index].role;
    return (role == ROLE_OUTPUT || role == ROLE_UPDATE) &&
           !buffers->placements.items[index].is_null;
}

static ElementHits element_hits(const View *view, Hits hits) {
    return (ElementHits){hits.count, hits.count > 0 ? view_position(view, hits.first) : 0};
}

// The reference may see the buffer in another shape, or only a part of it.
static void scan_output(const PlacedBuffers *buffers, size_t index, OutputFindings *output,
                        CheckResult *result) {
    View view;
    Scan scan;
    if (!buffer_is_result(buffers, index) || !view_of_buffer(buffers, index, &view) ||
        view.type == NUMBER_OTHER) {
        return;
    }
    RefShape shape = shape_of_dims(view.dims, view.rank);
    if (output->comparison == NULL) {
        output->shape = shape;
    }
    bool is_dense = buffer_is_dense(&buffers->recipe->buffers[index]);
    if (shape_elements(shape) == shape_elements(output->shape) &&
        check_went_well(result, scan_numbers(&view, is_dense, &scan))) {
        output->unwritten = element_hits(&view, scan.poisoned);
        output->not_finite = element_hits(&view, scan.not_finite);
    }
}

static void judge(const PlacedBuffers *buffers, size_t index, OutputFindings output,
                  const CheckRules *rules, CheckResult *result) {
    output.name = buffers->recipe->buffers[index].name;
    output.has_nan_padding = rules->has_nan_padding;
    scan_output(buffers, index, &output, result);
    CheckKind kind = judge_output(&output, rules->is_hard_data, &result->faults);
    result->faulty_outputs += kind != CHECK_NONE ? hash_slice(0, slice_of(output.name)) : 0;
    check_note_fault(result, kind);
}

static void count_comparison(const RefComparison *comparison, CheckResult *result) {
    element_counts_add(&result->counts, &(ElementCounts){(uint64_t)comparison->elements,
                                                         (uint64_t)comparison->compared,
                                                         (uint64_t)comparison->undefined,
                                                         (uint64_t)comparison->unbounded,
                                                         (uint64_t)comparison->vague});
    result->ratio = fmax(result->ratio, comparison->ratio);
    if (comparison->largest_value > 0) {
        result->relative_error =
            fmax(result->relative_error, comparison->largest_error / comparison->largest_value);
    }
}

void check_outputs(Checker *checker, const PlacedBuffers *buffers, const CheckRules *rules,
                   CheckResult *result) {
    const RefProgram *program = rules->program;
    int output_count = program != NULL ? program->output_count : 0;
    RefComparison *comparisons = memory_zeroed((size_t)output_count, sizeof *comparisons);
    if (program != NULL) {
        check_went_well(result,
                        checker_compare(checker, buffers, program, rules->seconds, comparisons));
    }
    for (size_t index = 0; index < buffers->placements.count && result->error == 0; index++) {
        bool has_reference = false;
        for (int i = 0; i < output_count; i++) {
            const RefTensor *tensor = &program->tensors[program->outputs[i].tensor];
            if ((size_t)tensor->buffer == index) {
                has_reference = true;
                count_comparison(&comparisons[i], result);
                judge(buffers, index,
                      (OutputFindings){.shape = tensor->shape, .comparison = &comparisons[i]},
                      rules, result);
            }
        }
        if (!has_reference) {
            judge(buffers, index, (OutputFindings){0}, rules, result);
        }
    }
    free(comparisons);
}
