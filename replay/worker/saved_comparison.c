#include "replay/worker/saved_comparison.h"

#include <cuda_runtime_api.h>

#include "replay/plan/overlap.h"
#include "replay/verdict/saved_results.h"

static int fetch_results(const PlacedBuffers *buffers, Arena *arena, Slice *results) {
    int error = 0;
    for (size_t i = 0; i < buffers->placements.count && error == 0; i++) {
        if (saved_result(buffers->recipe, i) != NULL) {
            char *bytes = arena_alloc(arena, buffers->sizes.items[i], 1);
            results[i] = (Slice){bytes, buffers->sizes.items[i]};
            error = (int)cudaMemcpy(bytes, buffers->pointers.items[i], results[i].size,
                                    cudaMemcpyDeviceToHost);
        }
    }
    return error;
}

// The sender's results are laid out in the checker's second copy of the block, which is free now.
static int compare_senders_results(Checker *checker, const PlacedBuffers *buffers,
                                   const RefProgram *program, double seconds,
                                   RefComparison *comparisons) {
    int error = block_copy_take(&checker->after, buffers);
    for (size_t i = 0; i < buffers->placements.count && error == 0; i++) {
        const SavedBuffer *saved = saved_result(buffers->recipe, i);
        if (saved != NULL && saved->after.size > 0) {
            error = (int)cudaMemcpy(block_copy_find(&checker->after, &buffers->placements.items[i]),
                                    saved->after.data, saved->after.size, cudaMemcpyDefault);
        }
    }
    return error != 0 ? error
                      : checker_compare_copy(checker, buffers, program, seconds, comparisons);
}

static int compare_with_reference(Submission *submission, const Action *action, Arena *arena,
                                  SavedResults *results) {
    Checker *checker = &submission->executor->checker;
    size_t count = (size_t)action->program->output_count;
    RefComparison *here = ARENA_NEW(arena, RefComparison, count);
    RefComparison *sender = ARENA_NEW(arena, RefComparison, count);
    const RefProgram program =
        ref_for_engine(*action->program, submission->notes, !submission->adapted);
    // The notes of the engine that ran here hold for the sender only if it is the same engine.
    const Step *step = submission->call->step;
    bool is_senders_engine =
        !submission->adapted && machine_matches(&submission->executor->machine, step->version,
                                                step->place.thread->process->device);
    results->program = action->program;
    results->is_partial = submission->recipe->checks->reference->unchecked_count > 0;
    results->here = here;
    results->sender = sender;
    int error = checker_compare(checker, submission->buffers, &program, action->seconds, here);
    batch_wait(&submission->executor->batch);
    return error != 0 ? error
                      : compare_senders_results(checker, submission->buffers,
                                                is_senders_engine ? &program : action->program,
                                                action->seconds, sender);
}

static void remark_on_reference(const Submission *submission, const SavedResults *results) {
    Batch *batch = &submission->executor->batch;
    const Recipe *recipe = submission->recipe;
    const Reference *reference = recipe->checks->reference;
    if (reference == NULL) {
        batch_remark(batch, MESSAGE_NOT_COMPARED, "%s", recipe->checks->no_reference);
    } else if (recipe->saved->reads_state) {
        batch_remark(batch, MESSAGE_NOT_COMPARED,
                     "the reference needs inputs of its forward call, which are not saved");
    }
    for (size_t i = 0; results->program != NULL && i < reference->unchecked_count; i++) {
        batch_remark(batch, MESSAGE_NOT_COMPARED, "%s", reference->unchecked[i]);
    }
    for (int i = 0; results->program != NULL && i < results->program->output_count; i++) {
        if (results->here[i].visited < results->here[i].elements) {
            batch_remark(
                batch, MESSAGE_NOT_COMPARED,
                "the whole reference would take too long, so only some tiles were compared");
            break;
        }
    }
}

bool saved_comparison_make(Submission *submission, const Action *action, bool lacks_state) {
    const PlacedBuffers *buffers = submission->buffers;
    Arena arena = {0};
    Slice *bytes = ARENA_NEW(&arena, Slice, buffers->placements.count);
    SavedResults results = {submission->recipe, bytes, .lacks_state = lacks_state};
    batch_wait(&submission->executor->batch);
    pressure_lift(&submission->executor->memory.pressure);
    if (lacks_state) {
        submission_adapted(submission,
                           "its reserve space comes from synthetic values, because only the logged "
                           "cuDNN on the logged model of GPU can read a saved one");
    }
    int error = fetch_results(buffers, &arena, bytes);
    if (error == 0 && action->program != NULL &&
        why_results_are_unjudged(submission->recipe, &buffers->placements) == NULL) {
        error = compare_with_reference(submission, action, &arena, &results);
    }
    if (error == 0) {
        remark_on_reference(submission, &results);
    }
    bool goes_on = error == 0 ? saved_results_judge(&results, submission->attempt)
                              : attempt_end(submission->attempt, ATTEMPT_NOT_MADE,
                                            "its results cannot be compared with the sender's: %s",
                                            cudaGetErrorString((cudaError_t)error));
    arena_free(&arena);
    return goes_on;
}
