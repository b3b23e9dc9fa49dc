#include "replay/plan/layout.h"

static size_t count_at(const Placements *placements, uint64_t address) {
    size_t count = 0;
    for (size_t i = 0; i < placements->count; i++) {
        count += !placements->items[i].is_null && placements->items[i].address == address;
    }
    return count;
}

// cuDNN's frontend warms a plan up with one address for all tensors, and then the results mean
// nothing. Inputs at one address, as in self-attention, could not each get their own data.
static void separate_for_checks(const Recipe *recipe, Placements *placements) {
    bool is_warm_up = false;
    for (size_t i = 0; i < placements->count; i++) {
        Role role = recipe->buffers[i].role;
        is_warm_up |= (role == ROLE_OUTPUT || role == ROLE_UPDATE) &&
                      count_at(placements, placements->items[i].address) > 2;
    }
    for (size_t i = 0; i < placements->count; i++) {
        Placement *placement = &placements->items[i];
        placement->is_separated = is_warm_up;
        for (size_t k = 0; k < i && recipe->buffers[i].role == ROLE_INPUT; k++) {
            placement->is_separated |= recipe->buffers[k].role == ROLE_INPUT &&
                                       !placement->is_null &&
                                       placements->items[k].address == placement->address;
        }
        placement->apart |= placement->is_separated;
    }
}

void placements_of_call(const Recipe *recipe, const uint64_t *addresses, Placements *placements) {
    placements->count = 0;
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        bool logged = buffer->address != ADDRESS_NOT_LOGGED;
        Placement placement = {
            .address = logged ? addresses[buffer->address] : 0,
            .bytes = buffer->bytes,
            .is_null = buffer->is_null,
            .apart = !logged || !buffer->size_exact,
        };
        VECTOR_PUSH(placements, placement);
    }
    if (recipe->checks != NULL && recipe->saved == NULL &&
        recipe->function->reissue == REISSUE_GRAPH) {
        separate_for_checks(recipe, placements);
    }
}

static int by_address(const void *a, const void *b) {
    const Placement *first = *(Placement *const *)a;
    const Placement *second = *(Placement *const *)b;
    if (first->apart != second->apart) {
        return first->apart - second->apart;
    }
    if (first->address != second->address) {
        return first->address > second->address ? 1 : -1;
    }
    return (first > second) - (first < second);
}

// In order of address, each buffer either lies in the run before it or starts a new run.
static bool place_in_order(Placement **sorted, size_t count, uint64_t alignment, uint64_t guard,
                           uint64_t *total) {
    const uint64_t most = UINT64_MAX / 4;
    uint64_t run_address = 0;
    uint64_t run_offset = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        Placement *placement = sorted[i];
        if (placement->bytes > most || end > most) {
            return false;
        }
        bool joins =
            i > 0 && !placement->apart && placement->address - run_address < end - run_offset;
        if (!joins) {
            run_address = placement->address;
            run_offset = (end + guard + alignment - 1) / alignment * alignment +
                         placement->address % alignment;
        }
        placement->offset = run_offset + (placement->address - run_address);
        // An empty buffer still gets an address of its own.
        uint64_t own_end = placement->offset + (placement->bytes > 0 ? placement->bytes : 1);
        end = own_end > end ? own_end : end;
    }
    *total = end + guard;
    return true;
}

bool layout_place_aligned(Placement *placements, size_t count, uint64_t alignment, uint64_t guard,
                          uint64_t *total) {
    Placement **sorted = memory_zeroed(count, sizeof(Placement *));
    size_t present = 0;
    for (size_t i = 0; i < count; i++) {
        if (!placements[i].is_null) {
            sorted[present++] = &placements[i];
        }
    }
    qsort(sorted, present, sizeof(Placement *), by_address);
    bool placed = place_in_order(sorted, present, alignment, guard, total);
    free(sorted);
    return placed;
}
