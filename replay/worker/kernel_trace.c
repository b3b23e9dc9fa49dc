#include "replay/worker/kernel_trace.h"

#include <cuda_runtime_api.h>
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "replay/cudnn/locate.h"

// PyTorch's profiler leaves longer names mangled, and the lists are compared with its own.
enum { BUFFER_BYTES = 1024 * 1024, LONGEST_DEMANGLED = 1024 };

typedef struct {
    uint32_t correlation;
    size_t arrival;
    char *line;
} Launch;

// CUPTI's callbacks carry no context, and may come on a thread of its own.
static struct {
    CUptiResult (*flush)(uint32_t);
    CUptiResult (*next_record)(uint8_t *, size_t, CUpti_Activity **);
    char *(*demangle)(const char *, char *, size_t *, int *);
    pthread_mutex_t lock;
    VECTOR(Launch) launches;
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void CUPTIAPI provide_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = memory_resize(NULL, BUFFER_BYTES, 1);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void add_launch(const CUpti_ActivityKernel9 *kernel) {
    char *readable = NULL;
    int status = 0;
    if (trace.demangle != NULL && strlen(kernel->name) <= LONGEST_DEMANGLED) {
        readable = trace.demangle(kernel->name, NULL, NULL, &status);
    }
    Text line = {0};
    text_printf(&line, "%s\t%d,%d,%d\t%d,%d,%d", readable != NULL ? readable : kernel->name,
                kernel->gridX, kernel->gridY, kernel->gridZ, kernel->blockX, kernel->blockY,
                kernel->blockZ);
    free(readable);
    pthread_mutex_lock(&trace.lock);
    Launch launch = {kernel->correlationId, trace.launches.count, line.data};
    VECTOR_PUSH(&trace.launches, launch);
    pthread_mutex_unlock(&trace.lock);
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
    (void)context, (void)stream, (void)size;
    CUpti_Activity *record = NULL;
    while (trace.next_record(buffer, used, &record) == CUPTI_SUCCESS) {
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
            // Later versions of the record only add fields at its end.
            add_launch((const CUpti_ActivityKernel9 *)record);
        }
    }
    free(buffer);
}

static void *open_cupti_named(const char *name, const char *cudnn_path) {
    const char *home = getenv("CUDA_HOME");
    Slice toolkit = slice_of(home != NULL && home[0] == '/' ? home : "/usr/local/cuda");
    // Only NVIDIA's wheels are trusted to have it beside cuDNN. Any other neighbour could be a
    // stranger's.
    Slice folder = path_folder(cudnn_path);
    bool is_wheel = slice_ends_with(slice_without_suffix(folder, "/"), "/nvidia/cudnn/lib");
    const struct {
        Slice folder;
        const char *below;
    } places[] = {{folder, is_wheel ? "../../*/lib/" : ""},
                  {toolkit, "extras/CUPTI/lib64/"},
                  {toolkit, "lib*/"}};
    void *module = dlopen(name, RTLD_LAZY);
    Text path = {0};
    for (size_t i = 0; i < COUNT_OF(places) && module == NULL; i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "%s%s", places[i].below, name);
        if (locate_file(places[i].folder, pattern, &path)) {
            module = dlopen(text_string(&path), RTLD_LAZY);
        }
    }
    text_free(&path);
    return module;
}

// A CUPTI works with the drivers of its own major version and later ones.
static void *open_cupti(const char *cudnn_path) {
    enum { OLDEST_MAJOR = 12 };
    int driver = 0;
    cudaDriverGetVersion(&driver);
    void *module = NULL;
    for (int major = driver / 1000; major >= OLDEST_MAJOR && module == NULL; major--) {
        char name[32];
        snprintf(name, sizeof name, "libcupti.so.%d", major);
        module = open_cupti_named(name, cudnn_path);
    }
    return module;
}

bool kernel_trace_start(const char *cudnn_path, Error *error) {
    void *cupti = open_cupti(cudnn_path);
    if (cupti == NULL) {
        return FAIL(error,
                    "--kernels needs CUDA's libcupti, which is not on the library path, under "
                    "$CUDA_HOME or beside cuDNN");
    }
    void *cxx_runtime = dlopen("libstdc++.so.6", RTLD_LAZY);
    trace.demangle = cxx_runtime != NULL ? dlsym(cxx_runtime, "__cxa_demangle") : NULL;
    trace.flush = dlsym(cupti, "cuptiActivityFlushAll");
    trace.next_record = dlsym(cupti, "cuptiActivityGetNextRecord");
    CUptiResult (*connect)(CUpti_BuffersCallbackRequestFunc, CUpti_BuffersCallbackCompleteFunc) =
        dlsym(cupti, "cuptiActivityRegisterCallbacks");
    CUptiResult (*enable)(CUpti_ActivityKind) = dlsym(cupti, "cuptiActivityEnable");
    if (trace.flush == NULL || trace.next_record == NULL || connect == NULL || enable == NULL) {
        return FAIL(error, "libcupti lacks the activity API that --kernels needs");
    }
    CUptiResult result = connect(provide_buffer, take_buffer);
    result = result == CUPTI_SUCCESS ? enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) : result;
    return result == CUPTI_SUCCESS ||
           FAIL(error, "CUPTI refused to trace kernels (error %d); is another profiler attached?",
                (int)result);
}

static int in_launch_order(const void *a, const void *b) {
    const Launch *first = a;
    const Launch *second = b;
    if (first->correlation != second->correlation) {
        return first->correlation > second->correlation ? 1 : -1;
    }
    return first->arrival > second->arrival ? 1 : -1;
}

void kernel_trace_collect(Batch *batch, bool send) {
    batch_wait(batch);
    trace.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_lock(&trace.lock);
    if (trace.launches.count > 1) {
        qsort(trace.launches.items, trace.launches.count, sizeof(Launch), in_launch_order);
    }
    for (size_t i = 0; i < trace.launches.count; i++) {
        if (send) {
            channel_send_text(batch->channel, MESSAGE_KERNEL, trace.launches.items[i].line);
        }
        free(trace.launches.items[i].line);
    }
    trace.launches.count = 0;
    pthread_mutex_unlock(&trace.lock);
}
