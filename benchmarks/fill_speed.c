// Times the fill kernel beside cudaMemset on a large buffer.
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/fill.h"
#include "replay/plan/values.h"

enum { RUNS = 21 };
static const size_t BYTES = (size_t)4 << 30;

static int by_size(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static double gigabytes_a_second(void *buffer, bool with_kernel) {
    Fill fill = fill_for(api_data_type(API_DATA_HALF), CONTENT_ANY);
    FillJob job = {buffer, BYTES, fill.keep, fill.set, 1};
    cudaEvent_t start = NULL;
    cudaEvent_t end = NULL;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    float milliseconds[RUNS];
    for (int run = 0; run < RUNS; run++) {
        cudaEventRecord(start, NULL);
        int error =
            with_kernel ? fill_random(&job, 1, NULL) : (int)cudaMemsetAsync(buffer, 1, BYTES, NULL);
        cudaEventRecord(end, NULL);
        if (error != cudaSuccess || cudaEventSynchronize(end) != cudaSuccess) {
            fputs("the fill failed\n", stderr);
            exit(1);
        }
        cudaEventElapsedTime(&milliseconds[run], start, end);
    }
    qsort(milliseconds, RUNS, sizeof *milliseconds, by_size);
    float median = milliseconds[RUNS / 2];
    return (double)BYTES / 1e6 / median;
}

int main(void) {
    void *buffer = NULL;
    cudaError_t error = cudaMalloc(&buffer, BYTES);
    if (error != cudaSuccess) {
        fprintf(stderr, "cannot allocate 4 GiB on the GPU: %s\n", cudaGetErrorString(error));
        return 1;
    }
    double memset_speed = gigabytes_a_second(buffer, false);
    double fill_speed = gigabytes_a_second(buffer, true);
    printf("fill kernel %.0f GB/s, cudaMemset %.0f GB/s: %.0f%%\n", fill_speed, memset_speed,
           100 * fill_speed / memset_speed);
    return 0;
}
