#include "analysis/diff/machine.h"

#include <inttypes.h>

#include "model/call_text.h"

static const struct {
    const char *key, *title;
} facts[FACT_COUNT] = {
    [FACT_CUDNN] = {"cudnn_version", "cuDNN"},
    [FACT_GPU] = {"gpu", "GPU"},
    [FACT_CAPABILITY] = {"capability", "architecture"},
    [FACT_MULTIPROCESSORS] = {"multiprocessors", "multiprocessors"},
    [FACT_MEMORY] = {"memory", "memory"},
    [FACT_DRIVER] = {"driver", "CUDA driver"},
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

// The distinct values in sorted order, so that the order of a job's processes does not count.
static const char *fact_of(const Side *side, MachineFact fact, Arena *arena) {
    size_t most = fact == FACT_CUDNN ? side->versions.count : side->devices.count;
    const char **values = ARENA_NEW(arena, const char *, most);
    size_t count = 0;
    for (size_t i = 0; i < most; i++) {
        values[count] =
            fact == FACT_CUDNN
                ? arena_printf(arena, "%s", figure_version(side->versions.items[i]).text)
                : device_fact(side->devices.items[i], fact, arena);
        count += values[count] != NULL;
    }
    qsort((void *)values, count, sizeof *values, by_text);
    Text text = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(values[i], values[i - 1]) != 0) {
            text_separate(&text, " and ");
            text_add(&text, values[i]);
        }
    }
    const char *joined = count > 0 ? arena_copy(arena, text_slice(&text)) : NULL;
    text_free(&text);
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
