#include "parser/input/log_order.h"

#include "base/map.h"
#include "base/memory.h"
#include "parser/input/unpacked.h"

// How much may be read again for the sake of the order, and how much to reach continuations.
static const uint64_t MOST_FOR_ORDER = 256ULL << 20;
static const uint64_t MOST_FOR_CONTINUATIONS = 16ULL << 30;

static void link_continuation(Input *log, Input *continuation) {
    Input **link = &log->continuation;
    while (*link != NULL && strcmp((*link)->path, continuation->path) < 0) {
        link = &(*link)->continuation;
    }
    if (*link == NULL || strcmp((*link)->path, continuation->path) != 0) {
        continuation->continuation = *link;
        *link = continuation;
    }
}

size_t logs_join_continuations(Input **logs, size_t count) {
    Map by_path = {0};
    for (size_t i = 0; i < count; i++) {
        map_put(&by_path, hash_slice(0, slice_of(logs[i]->path)), logs[i]);
    }
    Text packed = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        text_clear(&packed);
        Input *log = unpacked_continues(logs[i]->path, &packed)
                         ? map_get(&by_path, hash_slice(0, text_slice(&packed)))
                         : NULL;
        if (log != NULL) {
            link_continuation(log, logs[i]);
        } else {
            logs[kept++] = logs[i];
        }
    }
    text_free(&packed);
    map_free(&by_path);
    return kept;
}

static uint64_t count_steps_back(Input *const *logs, size_t count) {
    uint64_t steps = 0;
    size_t last = 0;
    for (size_t i = 0; i < count; i++) {
        for (const Input *part = logs[i]; part != NULL; part = part->continuation) {
            steps += part->number < last;
            last = part->number;
        }
    }
    return steps;
}

static int compare_paths(const void *a, const void *b) {
    const Input *first = *(Input *const *)a;
    const Input *second = *(Input *const *)b;
    int order = strverscmp(first->path, second->path);
    return order != 0 ? order : (first->number > second->number) - (first->number < second->number);
}

bool logs_order_members(Input **logs, size_t count, uint64_t pass_bytes) {
    Input **sorted = (Input **)memory_resize(NULL, count, sizeof(Input *));
    memcpy((void *)sorted, (void *)logs, count * sizeof(Input *));
    qsort((void *)sorted, count, sizeof(Input *), compare_paths);
    if (count_steps_back(sorted, count) <= MOST_FOR_ORDER / pass_bytes) {
        memcpy((void *)logs, (void *)sorted, count * sizeof(Input *));
    }
    free((void *)sorted);
    // A few passes are allowed over an archive of any size.
    return count_steps_back(logs, count) <= 16 + MOST_FOR_CONTINUATIONS / pass_bytes;
}
