// The code that exported programs share. A line "//: TEXT" starts a piece, which goes into every
// program whose code contains TEXT. The first piece goes into all programs. A piece may use the
// pieces above it. Nothing is static, because a piece may be included and yet not be used.

//: main
#include "kernels/generator.h"

unsigned long long call; // the number of the logged call that is being made
int exit_status;

// If something that a call needs is refused, the call is abandoned and the rest of its function
// does nothing. While `trying` is set, there is another way to go on, so no refusal is printed.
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

#define UNUSED __attribute__((unused))

struct cudaDeviceProp gpu;
Values values;

bool read_option(const char *name, const char *text) {
    char *end = NULL;
    errno = 0;
    if (strcmp(name, "--scale") == 0) {
        values.scale = strtod(text, &end);
    } else if (strcmp(name, "--seed") == 0 && text[0] >= '0' && text[0] <= '9') {
        values.seed = strtoull(text, &end, 10);
    } else {
        return strcmp(name, "--fill") == 0 && distribution_find(text, &values.distribution);
    }
    return end != text && *end == '\0' && errno == 0 && isfinite(values.scale);
}

void start(int argc, char **argv, Values defaults) {
    values = defaults;
    for (int i = 1; i < argc; i++) {
        char *name = argv[i];
        char *equals = strchr(name, '=');
        const char *text = equals != NULL ? equals + 1 : argv[++i];
        name[strcspn(name, "=")] = '\0';
        if (text == NULL || !read_option(name, text)) {
            fprintf(stderr, "usage: %s [--fill normal|uniform|ones|zeros] [--scale X] [--seed N]\n",
                    argv[0]);
            exit(2);
        }
    }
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

//: adapted
unsigned long long adapted_call; // the last one

void adapted(const char *how) {
    adapted_call = call;
    printf("call %llu is adapted: %s\n", call, how);
}

//: lift_pressure
// The memory that --free-memory takes up. It is given back whenever this program allocates memory
// for itself, so the limit applies only to the logged calls.
void *pressure_blocks[4096];
size_t pressure_block_count;
bool under_pressure;

void lift_pressure(void) {
    while (pressure_block_count > 0) {
        cudaFree(pressure_blocks[--pressure_block_count]);
    }
    under_pressure = false;
}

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

//: handles[
cudnnHandle_t handles[HANDLES];

//: release_handle
void release_handle(int slot) {
    if (handles[slot] != NULL) {
        cudnnDestroy(handles[slot]);
    }
    handles[slot] = NULL;
}

//: handle_on
cudaStream_t handle_stream; // of the present call

cudnnHandle_t handle_on(int slot, int stream) {
    abandoned = false;
    if (handles[slot] == NULL) {
        lift_pressure();
        CUDNN(cudnnCreate(&handles[slot]));
    }
    handle_stream = stream_at(stream);
    CUDNN(cudnnSetStream(handles[slot], handle_stream));
    if (abandoned) {
        exit(exit_status);
    }
    return handles[slot];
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

//: shifts(
// Each buffer lies at its logged address modulo ALIGNMENT. A function has the offsets of its first
// call, and its other calls move each buffer on by these numbers of bytes.
const int *shifts(int count, ...) {
    static int shift[BUFFERS];
    va_list arguments;
    va_start(arguments, count);
    for (int i = 0; i < BUFFERS; i++) {
        shift[i] = i < count ? va_arg(arguments, int) : 0;
    }
    va_end(arguments);
    return shift;
}

//: device_memory
// Block 0 holds a call's buffers, with their logged overlap. The other blocks are for buffers whose
// size is known only when the program runs. Each block keeps its memory for the next call.
char *device_memory(int index, size_t bytes) {
    static struct {
        void *start;
        size_t bytes;
    } blocks[BLOCKS];
    if (blocks[index].start == NULL || blocks[index].bytes < bytes) {
        cudaFree(blocks[index].start);
        lift_pressure();
        blocks[index].start = NULL;
        CUDA(cudaMalloc(&blocks[index].start, bytes + ALIGNMENT));
        blocks[index].bytes = bytes;
    }
    return (char *)blocks[index].start + (0 - (uintptr_t)blocks[index].start) % ALIGNMENT;
}

//: own_block
// A buffer that has grown keeps the alignment that it would have had at `offset` in block 0.
char *own_block(int index, size_t bytes, size_t offset) {
    return device_memory(index, bytes + ALIGNMENT) + offset % ALIGNMENT;
}

//: NEEDED
// The size that a query writes into `needed`, or 0 if the query fails.
size_t needed;
#define NEEDED(query) ((query) == CUDNN_STATUS_SUCCESS ? needed : 0)

//: grow(
void grow(size_t *bytes, size_t wanted, bool is_adaptation) {
    if (wanted > *bytes && is_adaptation) {
        printf("call %llu is adapted: this cuDNN needs a buffer of %zu bytes, not %zu\n", call,
               wanted, *bytes);
    }
    *bytes = wanted > *bytes ? wanted : *bytes;
}

//: upload
void upload(void *to, const void *from, size_t bytes) {
    CUDA(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice));
    CUDA(cudaDeviceSynchronize());
}

//: fill(
// Large buffers would take minutes if this were built without optimisation.
#ifndef __clang__
__attribute__((optimize("O3")))
#endif
void fill(void *to, size_t bytes, Generator generator, uint64_t buffer_seed) {
    static Chunk chunks[1 << 17];
    const Values options = values;
    const uint64_t seed = generator_seed(buffer_seed, &options);
    for (size_t done = 0; done < bytes && !abandoned; done += sizeof chunks) {
        size_t part = bytes - done < sizeof chunks ? bytes - done : sizeof chunks;
        for (size_t i = 0; i < (part + sizeof *chunks - 1) / sizeof *chunks; i++) {
            chunks[i] = generate_chunk(&generator, &options, seed, done / sizeof *chunks + i);
        }
        upload((char *)to + done, chunks, part);
    }
}

//: fill_pattern(
#include "kernels/pattern.h"

// A pattern leaves the gaps between its elements alone, since another buffer may lie there.
void fill_pattern(void *to, size_t bytes, Pattern pattern, uint64_t buffer_seed) {
    unsigned char *copy = malloc(bytes);
    if (copy == NULL) {
        abandon("malloc", "out of memory");
    }
    CUDA(cudaMemcpy(copy, to, bytes, cudaMemcpyDeviceToHost));
    if (!abandoned) {
        pattern_write(&pattern, values.scale, generator_seed(buffer_seed, &values), copy, bytes, 0,
                      1);
        upload(to, copy, bytes);
    }
    free(copy);
}

//: _state(
// What a forward call leaves for its backward call, such as a reserve space, waits in a slot.
enum { NO_SLOT = -1 };
struct {
    void *copy;
    size_t bytes;
} states[SLOTS];

void drop_state(int slot) {
    cudaFree(states[slot].copy);
    states[slot].copy = NULL;
}

void keep_state(cudnnStatus_t status, int slot, const void *buffer, size_t bytes) {
    if (status == CUDNN_STATUS_SUCCESS && slot != NO_SLOT && bytes > 0) {
        drop_state(slot);
        lift_pressure();
        states[slot].bytes = bytes;
        CUDA(cudaMalloc(&states[slot].copy, bytes));
        CUDA(cudaMemcpy(states[slot].copy, buffer, bytes, cudaMemcpyDeviceToDevice));
        CUDA(cudaDeviceSynchronize());
    }
}

void restore_state(int slot, void *buffer, size_t bytes) {
    if (slot != NO_SLOT && states[slot].copy != NULL) {
        bytes = bytes < states[slot].bytes ? bytes : states[slot].bytes;
        CUDA(cudaMemcpy(buffer, states[slot].copy, bytes, cudaMemcpyDeviceToDevice));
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

//: apply_pressure
// Takes up all but `bytes` of the device's memory with plain allocations. The driver hands out
// pages of 2 MiB, and cuts smaller allocations from pages that it counts as used.
void apply_pressure(size_t bytes) {
    const size_t page = 2 << 20;
    for (size_t size = (size_t)1 << 40; !under_pressure && size >= (bytes < page ? 512 : page);) {
        size_t left = 0;
        size_t total = 0;
        cudaMemGetInfo(&left, &total);
        if ((size < page || left >= bytes + size) &&
            pressure_block_count < sizeof pressure_blocks / sizeof *pressure_blocks &&
            cudaMalloc(&pressure_blocks[pressure_block_count], size) == cudaSuccess) {
            pressure_block_count++;
        } else {
            size /= 2;
        }
    }
    under_pressure = true;
    cudaGetLastError();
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

//: CxxVector
// cuDNN takes overriding shapes as C++ vectors, which are laid out like this.
typedef struct {
    const void *begin, *end, *end_of_storage;
} CxxVector;

CxxVector vector_of(const void *items, size_t bytes) {
    return (CxxVector){items, (const char *)items + bytes, (const char *)items + bytes};
}

#define VECTOR(Item, ...) vector_of((Item[]){__VA_ARGS__}, sizeof((Item[]){__VA_ARGS__}))

//: plan_by_heuristics
Descriptor plan_by_heuristics(Descriptor graph) {
    adapted("the heuristics choose its engine");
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
// The launch of the CUDA graph is not in the log, but it is what the call is for.
void launch_graph(cudnnStatus_t status, cudaGraph_t graph, cudaStream_t stream) {
    cudaGraphExec_t executable = NULL;
    if (status == CUDNN_STATUS_SUCCESS) {
        CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
        CUDA(cudaGraphLaunch(executable, stream));
        wait_for_gpu();
        CUDA(cudaGraphExecDestroy(executable));
    }
}
