// What exported programs are made with. A piece goes into a program that mentions its name, and may
// use those above it. Nothing is static, since a piece may be mentioned and not used.

//: main
unsigned long long call; // the number of the logged call that is being made
int exit_status;

// Once a step on the way to a call is refused, the rest of that call is passed over. While `trying`
// is set, there is another way and nothing is said.
bool abandoned, trying;

void begin(unsigned long long number) {
    call = number;
    abandoned = false;
}

void abandon(const char *what, const char *why) {
    abandoned = true;
    if (!trying) {
        printf("call %llu was not made: %s: %s\n", call, what, why);
        exit_status = exit_status != 0 ? exit_status : 2;
    }
}

void check_cuda(cudaError_t error, const char *what) {
    if (error != cudaSuccess) {
        abandon(what, cudaGetErrorString(error));
        cudaGetLastError();
    }
}

void check_cudnn(cudnnStatus_t status, const char *what) {
    if (status != CUDNN_STATUS_SUCCESS) {
        abandon(what, cudnnGetErrorString(status));
    }
}

#define CUDA(expression) (abandoned ? (void)0 : check_cuda(expression, #expression))
#define CUDNN(expression) (abandoned ? (void)0 : check_cudnn(expression, #expression))

struct cudaDeviceProp gpu;

void start(void) {
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    cudaError_t error = cudaGetDeviceProperties(&gpu, 0);
    printf("cuDNN %zu on %s\n", cudnnGetVersion(), error == cudaSuccess ? gpu.name : "no GPU");
}

void wait_for_gpu(void) {
    cudaError_t fault = gpu.name[0] != '\0' ? cudaDeviceSynchronize() : cudaSuccess;
    if (fault != cudaSuccess) {
        printf("call %llu broke the CUDA context: %s\n", call, cudaGetErrorString(fault));
        exit(1);
    }
}

//: report
// `logged` is what the log says of a failure of the call, or NULL.
void report(const char *function, cudnnStatus_t status, const char *logged) {
    printf("call %llu: %s returned %s", call, function, cudnnGetErrorString(status));
    printf(logged != NULL ? " (%s)\n" : "\n", logged);
    if (status != CUDNN_STATUS_SUCCESS) {
        exit_status = 1;
#if CUDNN_MAJOR >= 9
        char reason[1024] = "";
        cudnnGetLastErrorString(reason, sizeof reason);
        if (reason[0] != '\0') {
            printf("    %s\n", reason);
        }
#endif
    }
    wait_for_gpu();
}

//: tolerate
void tolerate(const char *function, cudnnStatus_t status, const char *why) {
    printf("call %llu: %s returned %s (%s)\n", call, function, cudnnGetErrorString(status), why);
    wait_for_gpu();
}

//: skip
void skip(unsigned long long number, const char *function, const char *why) {
    begin(number);
    abandon(function, why);
}

//: RESULT
// Host memory for something that a call gives back and that nothing here reads.
#define RESULT(name) ((void *)(size_t[128]){0})

//: differs_from
// Sizes and engines are only right for the cuDNN and GPU that logged them.
bool differs_from(size_t version, const char *gpu_name) {
    return cudnnGetVersion() != version || strcmp(gpu.name, gpu_name) != 0;
}

//: stream_at
// The first three are the default, the legacy and the per-thread stream.
cudaStream_t stream_at(int index) {
    static cudaStream_t streams[STREAMS] = {NULL, cudaStreamLegacy, cudaStreamPerThread};
    if (index > 0 && streams[index] == NULL) {
        CUDA(cudaStreamCreateWithFlags(&streams[index], cudaStreamNonBlocking));
    }
    return streams[index];
}

//: handle_on
cudnnHandle_t handle_on(int index, int stream) {
    static cudnnHandle_t handles[HANDLES];
    abandoned = false;
    if (handles[index] == NULL) {
        CUDNN(cudnnCreate(&handles[index]));
    }
    CUDNN(cudnnSetStream(handles[index], stream_at(stream)));
    if (abandoned) {
        exit(exit_status);
    }
    return handles[index];
}

//: spare_handle
// For descriptors and plans.
cudnnHandle_t spare_handle(void) {
    static cudnnHandle_t handle;
    if (handle == NULL) {
        CUDNN(cudnnCreate(&handle));
    }
    return handle;
}

//: device_memory
// Block 0 holds a call's buffers at their logged alignment and overlap; the others what is sized
// only when the program runs. Each keeps its memory for the next call.
char *device_memory(int index, size_t bytes) {
    static struct {
        void *start;
        size_t bytes;
    } blocks[BLOCKS];
    if (blocks[index].start == NULL || blocks[index].bytes < bytes) {
        cudaFree(blocks[index].start);
        blocks[index].start = NULL;
        CUDA(cudaMalloc(&blocks[index].start, bytes + 1));
        blocks[index].bytes = bytes;
    }
    return blocks[index].start;
}

//: grow
void grow(int block, void **buffer, size_t *bytes, size_t needed) {
    if (needed > *bytes) {
        printf("call %llu is adapted: this cuDNN needs a buffer of %zu bytes, not %zu\n", call,
               needed, *bytes);
        *buffer = device_memory(block, needed);
        *bytes = needed;
    }
}

//: upload
void upload(void *to, const void *from, size_t bytes) {
    CUDA(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice));
    CUDA(cudaDeviceSynchronize());
}

//: Values
// Every 8 bytes are (random & keep) | set, which holds floating-point numbers between 1/8 and 2.
typedef struct {
    uint64_t keep, set;
} Values;

// The seed is the buffer's name, so that a backward call sees its forward call's input.
void fill_seeded(void *to, size_t bytes, Values values, const char *name) {
    static uint64_t words[131071]; // a prime, so that rows do not repeat in step
    uint64_t state = 1;
    for (; *name != '\0'; name++) {
        state = state * 131 + (unsigned char)*name;
    }
    size_t done = bytes < sizeof words ? bytes : sizeof words;
    for (size_t i = 0; i * 8 < done; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        words[i] = ((state ^ state >> 32) & values.keep) | values.set;
    }
    upload(to, words, done);
    for (; done < bytes; done *= 2) {
        size_t more = done < bytes - done ? done : bytes - done;
        CUDA(cudaMemcpy((char *)to + done, to, more, cudaMemcpyDeviceToDevice));
    }
    CUDA(cudaDeviceSynchronize());
}

#define FILL(buffer, bytes, values) fill_seeded(buffer, bytes, values, #buffer)

//: fill_ramp
// Integer i, of `width` bytes, becomes (first + i * step) % modulus.
void fill_ramp(void *to, size_t count, size_t width, uint64_t first, uint64_t step,
               uint64_t modulus) {
    char *bytes = malloc(count * width);
    check_cuda(bytes != NULL ? cudaSuccess : cudaErrorMemoryAllocation, "malloc");
    for (size_t i = 0; bytes != NULL && i < count; i++) {
        uint64_t value = (first + i * step) % modulus;
        memcpy(bytes + i * width, &value, width);
    }
    upload(to, bytes, count * width);
    free(bytes);
}

//: _state(
// What a forward call leaves for its backward call, such as a reserve space, waits in a slot.
enum { NO_SLOT = -1 };
size_t state_bytes[SLOTS];

void keep_state(int slot, const void *buffer, size_t bytes) {
    if (slot != NO_SLOT) {
        state_bytes[slot] = bytes;
        CUDA(cudaMemcpy(device_memory(BLOCKS - 1 - slot, bytes), buffer, bytes,
                        cudaMemcpyDeviceToDevice));
    }
}

void restore_state(int slot, void *buffer, size_t bytes) {
    if (slot != NO_SLOT) {
        bytes = bytes < state_bytes[slot] ? bytes : state_bytes[slot];
        CUDA(cudaMemcpy(buffer, device_memory(BLOCKS - 1 - slot, bytes), bytes,
                        cudaMemcpyDeviceToDevice));
        CUDA(cudaDeviceSynchronize());
    }
}

//: random_state
size_t random_state_bytes(void) {
    size_t bytes = 0;
    CUDNN(cudnnDropoutGetStatesSize(spare_handle(), &bytes));
    return bytes;
}

// All dropout descriptors share one set of generator states, which cuDNN itself seeds.
void *random_states(void) {
    static void *states;
    if (states == NULL) {
        cudnnDropoutDescriptor_t seeder = NULL;
        CUDA(cudaMalloc(&states, random_state_bytes()));
        CUDNN(cudnnCreateDropoutDescriptor(&seeder));
        CUDNN(cudnnSetDropoutDescriptor(seeder, spare_handle(), 0.5F, states, random_state_bytes(),
                                        0));
        CUDA(cudaDeviceSynchronize());
        CUDNN(cudnnDestroyDropoutDescriptor(seeder));
    }
    return states;
}

//: leave_free
void *ballast[4096];
size_t ballast_count;

// Takes up the device with plain allocations. The driver hands out pages of 2 MiB, and cuts smaller
// allocations from pages that it counts as used.
void leave_free(size_t bytes) {
    const size_t page = 2 << 20;
    for (size_t size = (size_t)1 << 40; size >= (bytes < page ? 512 : page);) {
        size_t left = 0;
        size_t total = 0;
        cudaMemGetInfo(&left, &total);
        if ((size < page || left >= bytes + size) &&
            ballast_count < sizeof ballast / sizeof *ballast &&
            cudaMalloc(&ballast[ballast_count], size) == cudaSuccess) {
            ballast_count++;
        } else {
            size /= 2;
        }
    }
    cudaGetLastError();
}

void free_ballast(void) {
    while (ballast_count > 0) {
        cudaFree(ballast[--ballast_count]);
    }
}

//: create(CUDNN_BACKEND
typedef cudnnBackendDescriptor_t Descriptor;

Descriptor create(cudnnBackendDescriptorType_t type) {
    Descriptor descriptor = NULL;
    CUDNN(cudnnBackendCreateDescriptor(type, &descriptor));
    return descriptor;
}

void set(Descriptor descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
         int64_t count, const void *items, const char *what) {
    if (!abandoned) {
        check_cudnn(cudnnBackendSetAttribute(descriptor, name, type, count, items), what);
    }
}

#define SET(descriptor, name, type, Item, ...)                                                     \
    set(descriptor, name, type, sizeof((Item[]){__VA_ARGS__}) / sizeof(Item),                      \
        (Item[]){__VA_ARGS__}, #name)

#define FINALIZE(descriptor) CUDNN(cudnnBackendFinalize(descriptor))

//: plan_by_heuristics
Descriptor plan_by_heuristics(Descriptor graph) {
    printf("call %llu is adapted: the heuristics choose its engine\n", call);
    const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_INSTANT, CUDNN_HEUR_MODE_FALLBACK};
    for (size_t m = 0; m < sizeof modes / sizeof *modes; m++) {
        trying = true;
        abandoned = false;
        Descriptor heuristics = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
        Descriptor choices[64];
        int64_t count = 0;
        for (; count < 64; count++) {
            choices[count] = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
        }

        SET(heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR,
            Descriptor, graph);
        SET(heuristics, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, cudnnBackendHeurMode_t,
            modes[m]);
        FINALIZE(heuristics);
        if (abandoned || cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, 64, &count,
                                                  choices) != CUDNN_STATUS_SUCCESS) {
            continue;
        }
        for (int64_t i = 0; i < count && i < 64; i++) {
            abandoned = false;
            Descriptor plan = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
            SET(plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, cudnnHandle_t,
                spare_handle());
            SET(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                Descriptor, choices[i]);
            FINALIZE(plan);
            if (!abandoned) {
                return plan;
            }
        }
    }
    trying = false;
    abandon("the heuristics", "they offer no engine that builds");
    return NULL;
}

//: workspace_size
size_t workspace_size(Descriptor plan) {
    int64_t bytes = 0;
    int64_t count = 0;
    CUDNN(cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                                   1, &count, &bytes));
    return (size_t)bytes;
}

//: launch_graph
void launch_graph(cudaGraph_t graph) {
    cudaGraphExec_t executable = NULL;
    CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    CUDA(cudaGraphLaunch(executable, NULL));
    wait_for_gpu();
    CUDA(cudaGraphExecDestroy(executable));
}
