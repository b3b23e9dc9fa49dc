// Linked into a copy of cudnnlog, with --wrap=check_call. It changes one element of one output
// after each call of the real cuDNN, by half of that output's largest value.
#include <cuda_runtime_api.h>

#include "replay/checks/check.h"

// The linker gives these names.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
__typeof__(check_call) __real_check_call, __wrap_check_call;

static void plant(Checker *checker, const PlacedBuffers *buffers, const CheckRules *rules) {
    const RefProgram *program = rules->program;
    RefComparison *comparisons = memory_zeroed((size_t)program->output_count, sizeof *comparisons);
    cudaDeviceSynchronize();
    checker_compare(checker, buffers, program, rules->seconds, comparisons);
    size_t chosen = buffers->step->place.number % (size_t)program->output_count;
    const RefTensor *tensor = &program->tensors[program->outputs[chosen].tensor];
    char *start = buffers->block + buffers->placements.items[tensor->buffer].offset;
    char word[sizeof(RefNumber)] = "";
    size_t width = (size_t)(ref_format(tensor->type).bits + 7) / 8;
    cudaMemcpy(word, start, width, cudaMemcpyDeviceToHost);
    double value = ref_decode(word, 0, tensor->type);
    double change = fmax(comparisons[chosen].largest_value / 2, tensor->type >= REF_INT64);
    ref_write(&(RefView){word, .type = tensor->type}, 0,
              value > 0 ? value - change : value + change);
    cudaMemcpy(start, word, width, cudaMemcpyHostToDevice);
    free(comparisons);
}

CheckResult __wrap_check_call(Checker *checker, const PlacedBuffers *buffers, Launch launch,
                              const CheckRules *rules) {
    if (rules->program != NULL) {
        plant(checker, buffers, rules);
    }
    return __real_check_call(checker, buffers, launch, rules);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)
