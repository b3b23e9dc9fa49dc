#include "analysis/diff/machine.h"

#include <inttypes.h>

#include "model/calls/call_text.h"

static const struct {
    const char *key, *title;
    const char *library; // how its file's name starts
} facts[FACT_COUNT] = {
    [FACT_CUDNN] = {"cudnn_version", .title = "cuDNN"},
    [FACT_GPU] = {"gpu", .title = "GPU"},
    [FACT_CAPABILITY] = {"capability", .title = "architecture"},
    [FACT_MULTIPROCESSORS] = {"multiprocessors", .title = "multiprocessors"},
    [FACT_MEMORY] = {"memory", .title = "memory"},
    [FACT_DRIVER] = {"driver", .title = "CUDA driver"},
    [FACT_TF32_OVERRIDE] = {"tf32_override", .title = "NVIDIA_TF32_OVERRIDE"},
    [FACT_DRIVER_VERSION] = {"driver_version", .title = "driver"},
    [FACT_CUDNN_LIBRARY] = {"cudnn_library", .title = "cuDNN library", "libcudnn."},
    [FACT_RUNTIME_LIBRARY] = {"runtime_library", .title = "CUDA runtime", "libcudart"},
    [FACT_CUBLAS_LIBRARY] = {"cublas_library", .title = "cuBLAS", "libcublasLt"},
    [FACT_NVRTC_LIBRARY] = {"nvrtc_library", .title = "NVRTC", "libnvrtc."},
    [FACT_ENDING] = {"ending", .title = "the program ended with"},
};

const char *fact_key(MachineFact fact) {
    return facts[fact].key;
}

const char *fact_title(MachineFact fact) {
    return facts[fact].title;
}

static const char *device_fact(const Device *device, MachineFact fact, Arena *arena) {
    if (fact == FACT_GPU && device->name[0] != '\0') {
        return device->name;
    }
    if (fact == FACT_CAPABILITY && device->capability > 0) {
        return arena_printf(arena, "sm_%" PRId64, device->capability / 10);
    }
    if (fact == FACT_MULTIPROCESSORS && device->multiprocessors > 0) {
        return arena_printf(arena, "%" PRId64, device->multiprocessors);
    }
    if (fact == FACT_MEMORY && device->memory > 0) {
        return arena_printf(arena, "%s", figure_bytes(device->memory).text);
    }
    if (fact == FACT_DRIVER && device->driver > 0) {
        return arena_printf(arena, "%" PRId64 ".%" PRId64, device->driver / 1000,
                            device->driver % 1000 / 10);
    }
    return NULL;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

typedef VECTOR(const char *) Values;

static void add_value(Values *values, const char *value) {
    if (value != NULL) {
        VECTOR_PUSH(values, value);
    }
}

// Libraries count by their file's name, since their folders differ between any two machines.
static void add_recorded(Values *values, const Side *side, const Recording *recording,
                         MachineFact fact, Arena *arena) {
    add_value(values, fact == FACT_DRIVER_VERSION ? recording->driver
                      : fact == FACT_ENDING       ? recording_ending(recording, arena)
                                                  : NULL);
    for (size_t i = 0; i < recording->gpu_count; i++) {
        add_value(values, device_fact(&recording->gpus[i], fact, arena));
    }
    for (size_t i = 0; facts[fact].library != NULL && i < recording->library_count; i++) {
        const LoadedLibrary *library = &recording->libraries[i];
        const char *name = basename(library->path);
        if ((side->process == NULL || side->process->id == library->process) &&
            slice_starts_with(slice_of(name), facts[fact].library)) {
            add_value(values, name);
        }
    }
}

// The distinct values in sorted order, so that the order of a job's processes does not count.
static const char *fact_of(const Side *side, MachineFact fact, Arena *arena) {
    Values found = {0};
    for (size_t i = 0; fact == FACT_CUDNN && i < side->versions.count; i++) {
        add_value(&found, arena_printf(arena, "%s", figure_version(side->versions.items[i]).text));
    }
    static const char *const overrides[] = {[TF32_NOT_OVERRIDDEN] = "unset",
                                            [TF32_FORCED_OFF] = "0",
                                            [TF32_FORCED_ON] = "1",
                                            [TF32_OTHER_VALUE] = "another value"};
    for (size_t i = 0; fact == FACT_TF32_OVERRIDE && i < COUNT_OF(overrides); i++) {
        add_value(&found, (side->tf32_overrides >> i & 1) != 0 ? overrides[i] : NULL);
    }
    for (size_t i = 0; i < side->devices.count; i++) {
        add_value(&found, device_fact(side->devices.items[i], fact, arena));
    }
    // A recording has every GPU of the machine, so those that the log names come first.
    bool is_logged = found.count > 0;
    for (size_t i = 0; !is_logged && i < side->job->recordings.count; i++) {
        add_recorded(&found, side, &side->job->recordings.items[i], fact, arena);
    }
    const char **values = found.items;
    size_t count = found.count;
    if (count > 1) {
        qsort((void *)values, count, sizeof *values, by_text);
    }
    Text text = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(values[i], values[i - 1]) != 0) {
            text_separate(&text, " and ");
            text_add(&text, values[i]);
        }
    }
    const char *joined = count > 0 ? arena_copy(arena, text_slice(&text)) : NULL;
    text_free(&text);
    VECTOR_FREE(&found);
    return joined;
}

Machine machine_of(const Side *side, Arena *arena) {
    Machine machine;
    for (MachineFact fact = 0; fact < FACT_COUNT; fact++) {
        machine.facts[fact] = fact_of(side, fact, arena);
    }
    return machine;
}

bool machines_differ_in(const Machine *a, const Machine *b, MachineFact fact) {
    return a->facts[fact] != NULL && b->facts[fact] != NULL &&
           strcmp(a->facts[fact], b->facts[fact]) != 0;
}
