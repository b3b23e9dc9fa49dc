// Times the fill kernel beside cudaMemset, and the scan and compare kernels beside a copy.
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/fill.h"
#include "kernels/scan.h"
#include "replay/plan/values.h"

enum { RUNS = 21 };
static const size_t BYTES = (size_t)4 << 30;

// Each works on two buffers of BYTES, and returns a cudaError_t.
typedef int Work(char *const buffers[2]);

static int set(char *const buffers[2]) {
    return (int)cudaMemsetAsync(buffers[0], 1, BYTES, NULL);
}

static int fill(char *const buffers[2]) {
    Fill halves = fill_for(api_data_type(API_DATA_HALF), CONTENT_ANY);
    Generator generator = fill_generator(&halves);
    Filler filler = {.values = &(Values){.scale = 1}};
    filler_add(&filler, buffers[0], BYTES, &generator, 1);
    return filler_flush(&filler);
}

static int copy(char *const buffers[2]) {
    return (int)cudaMemcpyAsync(buffers[1], buffers[0], BYTES, cudaMemcpyDeviceToDevice, NULL);
}

static int scan(char *const buffers[2]) {
    return scan_numbers(&(View){buffers[0], NUMBER_HALF, 2, 1, {(int64_t)BYTES / 2}, {1}}, true,
                        &(Scan){0});
}

static int compare(char *const buffers[2]) {
    return compare_bytes(buffers[0], buffers[1], BYTES, &(Hits){0});
}

static int by_size(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// Of the bytes read and written together.
static double gigabytes_a_second(Work *work, char *const buffers[2], double buffers_touched) {
    cudaEvent_t start = NULL;
    cudaEvent_t end = NULL;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    float milliseconds[RUNS];
    for (int run = 0; run < RUNS; run++) {
        cudaEventRecord(start, NULL);
        int error = work(buffers);
        cudaEventRecord(end, NULL);
        if (error != cudaSuccess || cudaEventSynchronize(end) != cudaSuccess) {
            fputs("a kernel failed\n", stderr);
            exit(1);
        }
        cudaEventElapsedTime(&milliseconds[run], start, end);
    }
    qsort(milliseconds, RUNS, sizeof *milliseconds, by_size);
    float median = milliseconds[RUNS / 2];
    return buffers_touched * (double)BYTES / 1e6 / median;
}

static void print_beside(const char *name, double speed, const char *other, double other_speed) {
    printf("%s kernel %.0f GB/s, %s %.0f GB/s: %.0f%%\n", name, speed, other, other_speed,
           100 * speed / other_speed);
}

int main(void) {
    char *block = NULL;
    cudaError_t error = cudaMalloc((void **)&block, 2 * BYTES);
    if (error != cudaSuccess) {
        fprintf(stderr, "cannot allocate 8 GiB on the GPU: %s\n", cudaGetErrorString(error));
        return 1;
    }
    char *const buffers[2] = {block, block + BYTES};
    double set_speed = gigabytes_a_second(set, buffers, 1);
    print_beside("fill", gigabytes_a_second(fill, buffers, 1), "cudaMemset", set_speed);
    double copy_speed = gigabytes_a_second(copy, buffers, 2);
    print_beside("scan", gigabytes_a_second(scan, buffers, 1), "cudaMemcpy", copy_speed);
    print_beside("compare", gigabytes_a_second(compare, buffers, 2), "cudaMemcpy", copy_speed);
    return 0;
}
