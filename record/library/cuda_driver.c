#include "record/library/cuda_driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "record/library/symbols.h"

CudaDriver cuda;

static _Atomic enum { NOT_LOADED, LOADED, UNUSABLE } state;

// In the order of CudaDriver's members.
static const char *const names[] = {
    "cuGetErrorName",
    "cuCtxGetCurrent",
    "cuCtxSetCurrent",
    "cuCtxGetDevice",
    "cuDevicePrimaryCtxGetState",
    "cuDevicePrimaryCtxRetain",
    "cuDevicePrimaryCtxRelease",
    "cuThreadExchangeStreamCaptureMode",
    "cuStreamIsCapturing",
    "cuStreamCreate",
    "cuStreamDestroy_v2",
    "cuStreamQuery",
    "cuStreamSynchronize",
    "cuStreamWriteValue32_v2",
    "cuMemGetInfo_v2",
    "cuMemHostRegister_v2",
    "cuMemHostGetDevicePointer_v2",
    "cuMemAlloc_v2",
    "cuMemsetD8Async",
    "cuMemGetAddressRange_v2",
    "cuModuleLoadData",
    "cuModuleGetFunction",
    "cuLaunchKernel",
};
_Static_assert(sizeof names == sizeof(CudaDriver), "each member needs its name");

// A child cannot use the driver that its parent has started.
static void give_up_in_child(void) {
    state = UNUSABLE;
}

static void load(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    bool is_whole = true;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        is_whole &= (((void **)&cuda)[i] = real_dlsym()(driver, names[i])) != NULL;
    }
    dlerror();
    pthread_atfork(NULL, NULL, give_up_in_child);
    state = is_whole ? LOADED : UNUSABLE;
}

bool cuda_driver_is_loaded(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (state == NOT_LOADED) {
        if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != NULL) {
            pthread_once(&once, load);
        }
        dlerror();
    }
    return state == LOADED;
}

int cuda_relax_capture(void) {
    enum { RELAXED = 2 };
    int mode = RELAXED;
    cuda.exchange_capture_mode(&mode);
    return mode;
}

void cuda_restore_capture(int mode) {
    cuda.exchange_capture_mode(&mode);
}

bool cuda_error_is_fault(int error) {
    enum { UNCORRECTABLE_ECC = 214, UNCORRECTABLE_NVLINK = 220, CONTAINED = 226 };
    enum { ILLEGAL_ADDRESS = 700, LAUNCH_TIMEOUT = 702, ASSERT = 710, TENSOR_MEMORY_LEAK = 721 };
    enum { HARDWARE_STACK_ERROR = 714, LAUNCH_FAILED = 719 };
    return error == UNCORRECTABLE_ECC || error == UNCORRECTABLE_NVLINK || error == CONTAINED ||
           error == ILLEGAL_ADDRESS || error == LAUNCH_TIMEOUT || error == ASSERT ||
           error == TENSOR_MEMORY_LEAK || (error >= HARDWARE_STACK_ERROR && error <= LAUNCH_FAILED);
}

const char *cuda_error_name(int error) {
    const char *name = NULL;
    return cuda.error_name(error, &name) == 0 && name != NULL ? name : "CUDA_ERROR_UNKNOWN";
}

int cuda_share_memory(size_t bytes, SharedMemory *memory) {
    enum { MAP_TO_DEVICE = 2, OUT_OF_MEMORY = 2 };
    void *host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED) {
        return OUT_OF_MEMORY;
    }
    // A fork would otherwise copy these pages, or move them from under the GPU.
    madvise(host, bytes, MADV_DONTFORK);
    int error = cuda.register_host(host, bytes, MAP_TO_DEVICE);
    if (error != 0) {
        munmap(host, bytes);
        return error;
    }
    memory->host = host;
    return cuda.device_address(&memory->device, host, 0);
}

int cuda_clear(uint64_t address, size_t bytes) {
    enum { NON_BLOCKING = 1 };
    void *stream = NULL;
    int error = cuda.create_stream(&stream, NON_BLOCKING);
    if (error == 0) {
        error = cuda.clear(address, 0, bytes, stream);
        error = error != 0 ? error : cuda.wait_for_stream(stream);
        cuda.destroy_stream(stream);
    }
    return error;
}

// An allocator that maps memory piece by piece has one range for each piece.
uint64_t cuda_allocated_bytes(uint64_t address, uint64_t wanted) {
    uint64_t reached = 0;
    uint64_t base = 0;
    size_t bytes = 0;
    while (reached < wanted && cuda.allocation_range(&base, &bytes, address + reached) == 0 &&
           base + bytes > address + reached) {
        reached = base + bytes - address;
    }
    return reached < wanted ? reached : wanted;
}
