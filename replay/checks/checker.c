#include "replay/checks/checker.h"

#include <cuda_runtime_api.h>

#include "kernels/reference/device.h"
#include "kernels/scan.h"
#include "replay/checks/views.h"

static const size_t MOST_SCRATCH = (size_t)2 << 30, LEAST_SCRATCH = (size_t)32 << 20;

static int finish(int error) {
    error = error == REF_OUT_OF_MEMORY ? (int)cudaErrorMemoryAllocation : error;
    return error != 0 ? error : (int)cudaDeviceSynchronize();
}

// The reference works in any amount of memory, but a small one makes it slow.
static int reserve_scratch(Checker *checker) {
    for (size_t bytes = MOST_SCRATCH; checker->scratch == NULL; bytes /= 2) {
        if (bytes < LEAST_SCRATCH) {
            return cudaErrorMemoryAllocation;
        }
        checker->scratch_bytes = bytes;
        if (cudaMalloc(&checker->scratch, bytes) != cudaSuccess) {
            checker->scratch = NULL;
            cudaGetLastError();
        }
    }
    return 0;
}

// The scratch memory comes first, because only the copies can do without the device's.
int checker_snapshot(Checker *checker, const PlacedBuffers *buffers) {
    int error = finish(0);
    error = error != 0 ? error : reserve_scratch(checker);
    return finish(error != 0 ? error : block_copy_take(&checker->before, buffers));
}

static bool may_be_written(const PlacedBuffers *buffers, size_t index) {
    const Placement *placements = buffers->placements.items;
    for (size_t i = 0; i < buffers->placements.count; i++) {
        if (buffers->recipe->buffers[i].role != ROLE_INPUT &&
            placements_overlap(&placements[i], &placements[index])) {
            return true;
        }
    }
    return false;
}

// The numbers get at most an eighth of the free memory, since the engines need their workspaces.
static KeptReference *kept_for(Checker *checker, const RefProgram *program) {
    KeptReference *kept = &checker->kept[program->may_transform][program->keeps_sums_wide];
    size_t size = kept_reference_size(program);
    size_t free_bytes = 0;
    if (kept->numbers == NULL && cudaMemGetInfo(&free_bytes, &(size_t){0}) == cudaSuccess &&
        size <= free_bytes / 8 / sizeof(RefNumber)) {
        kept->capacity =
            cudaMalloc((void **)&kept->numbers, size * sizeof(RefNumber)) == cudaSuccess ? size : 0;
        cudaGetLastError();
    }
    return kept;
}

void checker_keep_reference(Checker *checker, bool keeps) {
    for (int i = 0; i < 4; i++) {
        KeptReference *kept = &checker->kept[i / 2][i % 2];
        kept_reference_forget(kept);
        cudaFree(kept->numbers);
        *kept = (KeptReference){0};
    }
    checker->keeps_reference = keeps;
}

// Stores the outputs if there are no `results`. The reference reads an input many times, so a
// comparison takes it from the block if the copy is on the host. A change to it is a stray write.
static int evaluate(Checker *checker, const PlacedBuffers *buffers, bool uses_after,
                    const RefProgram *program, double seconds, RefComparison *results) {
    size_t count = buffers->placements.count;
    char **starts = memory_zeroed(2 * count, sizeof *starts);
    for (size_t i = 0; i < count; i++) {
        const Placement *placement = &buffers->placements.items[i];
        char *in_block = buffers->block + placement->offset;
        starts[count + i] = uses_after ? block_copy_find(&checker->after, placement) : in_block;
        starts[i] = checker->before.is_on_host && results != NULL && !may_be_written(buffers, i)
                        ? in_block
                        : block_copy_find(&checker->before, placement);
    }
    const RefRun run = {.processor = &ref_device,
                        .before = starts,
                        .after = starts + count,
                        .scratch = checker->scratch,
                        .scratch_bytes = checker->scratch_bytes,
                        .seconds = seconds};
    int error =
        finish(results == NULL ? ref_store(program, &run)
               : checker->keeps_reference
                   ? kept_reference_compare(kept_for(checker, program), program, &run, results)
                   : ref_compare(program, &run, results));
    free(starts);
    return error;
}

int checker_compare(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program,
                    double seconds, RefComparison *results) {
    return evaluate(checker, buffers, false, program, seconds, results);
}

int checker_compare_copy(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program,
                         double seconds, RefComparison *results) {
    return evaluate(checker, buffers, true, program, seconds, results);
}

int checker_store(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program) {
    int error = checker_snapshot(checker, buffers);
    return error != 0 ? error : evaluate(checker, buffers, false, program, 0, NULL);
}

int checker_restore(const Checker *checker, const PlacedBuffers *buffers, size_t index) {
    const Placement *placement = &buffers->placements.items[index];
    const char *from = block_copy_find(&checker->before, placement);
    View view;
    if (placement->is_null) {
        return 0;
    }
    // The workspace held nothing but poison.
    if (from == NULL) {
        return (int)cudaMemset(buffers->block + placement->offset, POISON, placement->bytes);
    }
    return buffer_has_gaps(&buffers->recipe->buffers[index]) &&
                   view_of_buffer(buffers, index, &view)
               ? copy_elements(&view, from)
               : (int)cudaMemcpy(buffers->block + placement->offset, from, placement->bytes,
                                 cudaMemcpyDefault);
}

int checker_poison_gaps(Checker *checker, const PlacedBuffers *buffers) {
    int error = checker_snapshot(checker, buffers);
    error = error != 0 ? error : (int)cudaMemset(buffers->block, POISON, buffers->bytes);
    for (size_t i = 0; i < buffers->placements.count && error == 0; i++) {
        error = checker_restore(checker, buffers, i);
    }
    return finish(error);
}

void checker_free(Checker *checker) {
    checker_keep_reference(checker, false);
    block_copy_free(&checker->before);
    block_copy_free(&checker->after);
    cudaFree(checker->scratch);
    *checker = (Checker){0};
}
