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

static int reserve_copies(Checker *checker, uint64_t bytes) {
    if (bytes <= checker->capacity) {
        return 0;
    }
    uint64_t each = (bytes / LAYOUT_ALIGNMENT + 1) * LAYOUT_ALIGNMENT;
    checker_free(checker);
    cudaError_t error = cudaMalloc((void **)&checker->before, 2 * each);
    if (error == cudaSuccess) {
        checker->after = checker->before + each;
        checker->capacity = each;
    }
    return (int)error;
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

int checker_snapshot(Checker *checker, const PlacedBuffers *buffers) {
    int error = finish(0);
    error = error != 0 ? error : reserve_copies(checker, buffers->bytes);
    return finish(error != 0 ? error
                             : (int)cudaMemcpy(checker->before, buffers->block, buffers->bytes,
                                               cudaMemcpyDeviceToDevice));
}

// Stores the outputs if there are no `results`.
static int evaluate(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program,
                    double seconds, RefComparison *results) {
    int error = reserve_scratch(checker);
    if (error != 0) {
        return error;
    }
    size_t count = buffers->placements.count;
    char **starts = memory_zeroed(2 * count, sizeof *starts);
    for (size_t i = 0; i < count; i++) {
        starts[i] = checker->before + buffers->placements.items[i].offset;
        starts[count + i] = buffers->block + buffers->placements.items[i].offset;
    }
    const RefRun run = {.processor = &ref_device,
                        .before = starts,
                        .after = starts + count,
                        .scratch = checker->scratch,
                        .scratch_bytes = checker->scratch_bytes,
                        .seconds = seconds};
    error =
        finish(results != NULL ? ref_compare(program, &run, results) : ref_store(program, &run));
    free(starts);
    return error;
}

int checker_compare(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program,
                    double seconds, RefComparison *results) {
    return evaluate(checker, buffers, program, seconds, results);
}

int checker_store(Checker *checker, const PlacedBuffers *buffers, const RefProgram *program) {
    int error = checker_snapshot(checker, buffers);
    return error != 0 ? error : evaluate(checker, buffers, program, 0, NULL);
}

int checker_restore(const Checker *checker, const PlacedBuffers *buffers, size_t index) {
    const Placement *placement = &buffers->placements.items[index];
    const char *from = checker->before + placement->offset;
    View view;
    if (placement->is_null) {
        return 0;
    }
    return buffer_has_gaps(&buffers->recipe->buffers[index]) &&
                   view_of_buffer(buffers, index, &view)
               ? copy_elements(&view, from)
               : (int)cudaMemcpy(buffers->block + placement->offset, from, placement->bytes,
                                 cudaMemcpyDeviceToDevice);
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
    cudaFree(checker->before);
    cudaFree(checker->scratch);
    *checker = (Checker){0};
}
