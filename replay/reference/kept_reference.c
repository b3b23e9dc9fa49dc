#include "replay/reference/kept_reference.h"

// A run whose processor also copies each box of numbers that it is given to compare.
typedef struct {
    RefRun run; // it comes first, so that the processor can find the rest
    const RefProcessor *processor;
    KeptReference *kept;
    const RefComparison *results;
    size_t *used;
} KeepingRun;

static int64_t output_elements(const RefProgram *program, int output) {
    RefBox whole = ref_whole(&program->tensors[program->outputs[output].tensor].shape);
    return ref_volume(&whole);
}

size_t kept_reference_size(const RefProgram *program) {
    size_t size = 0;
    for (int i = 0; i < program->output_count; i++) {
        size += (size_t)output_elements(program, i);
    }
    return size;
}

static int compare_and_keep(const RefRun *run, const RefTarget *target, RefComparison *result) {
    const KeepingRun *keeping = (const KeepingRun *)run;
    RefTarget copy = *target;
    copy.tensor = ref_view_of_box(&target->tensor.shape, &target->box,
                                  keeping->kept->numbers + *keeping->used);
    *keeping->used += (size_t)ref_volume(&target->box);
    KeptBox box = {(int)(result - keeping->results), *target};
    box.target.expected = copy.tensor;
    VECTOR_PUSH(&keeping->kept->boxes, box);
    int status = keeping->processor->store(run, &copy);
    return status == REF_DONE ? keeping->processor->compare(run, target, result) : status;
}

static int compare_with_kept(const KeptReference *kept, const RefProgram *program,
                             const RefRun *run, RefComparison *results) {
    for (int i = 0; i < program->output_count; i++) {
        results[i] = (RefComparison){.elements = output_elements(program, i)};
    }
    int status = REF_DONE;
    for (size_t i = 0; i < kept->boxes.count && status == REF_DONE; i++) {
        KeptBox box = kept->boxes.items[i];
        box.target.tensor = ref_view_of_tensor(program, program->outputs[box.output].tensor,
                                               run->after, run->before);
        status = run->processor->compare(run, &box.target, &results[box.output]);
    }
    return status;
}

int kept_reference_compare(KeptReference *kept, const RefProgram *program, const RefRun *run,
                           RefComparison *results) {
    if (kept->is_complete) {
        return compare_with_kept(kept, program, run, results);
    }
    if (kept_reference_size(program) > kept->capacity) {
        return ref_compare(program, run, results);
    }
    RefProcessor processor = *run->processor;
    processor.compare = compare_and_keep;
    KeepingRun keeping = {*run, run->processor, kept, results, &(size_t){0}};
    keeping.run.processor = &processor;
    kept_reference_forget(kept);
    int status = ref_compare(program, &keeping.run, results);
    kept->is_complete = status == REF_DONE;
    return status;
}

void kept_reference_forget(KeptReference *kept) {
    VECTOR_FREE(&kept->boxes);
    kept->is_complete = false;
}
