// The few functions of the CUDA driver that the library uses. It never loads the driver itself, and
// it needs no CUDA toolkit to build.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Each returns a CUresult, which is 0 for success.
typedef struct {
    int (*error_name)(int error, const char **name);
    int (*current_context)(void **context);
    int (*set_context)(void *context);
    int (*current_device)(int *device);
    int (*primary_state)(int device, unsigned *flags, int *is_active);
    int (*retain_primary)(void **context, int device);
    int (*release_primary)(int device);
    int (*exchange_capture_mode)(int *mode);
    int (*is_capturing)(void *stream, int *status);
    int (*create_stream)(void **stream, unsigned flags);
    int (*destroy_stream)(void *stream);
    int (*query_stream)(void *stream);
    int (*wait_for_stream)(void *stream);
    int (*write_value)(void *stream, uint64_t address, uint32_t value, unsigned flags);
    int (*memory_info)(size_t *free, size_t *total);
    int (*register_host)(void *memory, size_t bytes, unsigned flags);
    int (*device_address)(uint64_t *address, void *memory, unsigned flags);
    int (*allocate)(uint64_t *address, size_t bytes);
    int (*clear)(uint64_t address, unsigned char value, size_t bytes, void *stream);
    int (*allocation_range)(uint64_t *base, size_t *bytes, uint64_t address);
    int (*load_module)(void **module, const void *image);
    int (*find_kernel)(void **kernel, void *module, const char *name);
    int (*launch)(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                  void **parameters, void **extra);
} CudaDriver;

// This is valid once cuda_driver_is_loaded has returned true.
extern CudaDriver cuda;
bool cuda_driver_is_loaded(void);

// The driver's name for the calling thread's own default stream.
#define STREAM_OF_THREAD ((void *)2)

// While any thread captures a CUDA graph, an allocation or a query on another one would end the
// capture. It does not between these two. The first returns what the second needs.
int cuda_relax_capture(void);
void cuda_restore_capture(int mode);

// Whether the error means that a kernel has destroyed the context.
bool cuda_error_is_fault(int error);
const char *cuda_error_name(int error);

// Host memory that the current context can reach. It can still be read after a fault.
typedef struct {
    void *host;
    uint64_t device;
} SharedMemory;
int cuda_share_memory(size_t bytes, SharedMemory *memory);
// Zeroes device memory, without waiting for the program's own work.
int cuda_clear(uint64_t address, size_t bytes);
// How many of the `wanted` bytes at the address are allocated.
uint64_t cuda_allocated_bytes(uint64_t address, uint64_t wanted);
