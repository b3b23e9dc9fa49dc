// Everything that the call may write is put back from a copy of the block. What then still differs
// from the copy was written astray, however the buffers overlap.
#include "replay/checks/check.h"

#include <cuda_runtime_api.h>
#include <inttypes.h>

#include "kernels/scan.h"
#include "replay/plan/overlap.h"

static void put_back(const Checker *checker, const PlacedBuffers *buffers, CheckResult *result) {
    for (size_t i = 0; i < buffers->placements.count; i++) {
        if (buffers->recipe->buffers[i].role != ROLE_INPUT) {
            check_went_well(result, checker_restore(checker, buffers, i));
        }
    }
}

static uint64_t distance_to(const Placement *placement, uint64_t offset) {
    uint64_t end = placement->offset + placement->bytes;
    return placement->is_null           ? UINT64_MAX
           : offset < placement->offset ? placement->offset - offset
           : offset >= end              ? offset - end + 1
                                        : 0;
}

static void describe_stray_write(const PlacedBuffers *buffers, Hits hits, Text *faults) {
    const Placement *placements = buffers->placements.items;
    size_t nearest = 0;
    for (size_t i = 1; i < buffers->placements.count; i++) {
        nearest =
            distance_to(&placements[i], hits.first) < distance_to(&placements[nearest], hits.first)
                ? i
                : nearest;
    }
    const Buffer *buffer = &buffers->recipe->buffers[nearest];
    uint64_t distance = distance_to(&placements[nearest], hits.first);
    text_printf(faults, "it changed %s byte%s that it may not write, the first ",
                figure_count(hits.count).text, plural(hits.count));
    if (distance > 0) {
        text_printf(faults, "%" PRIu64 " %s %s", distance,
                    hits.first < placements[nearest].offset ? "before the start of"
                                                            : "past the end of",
                    buffer->name);
    } else {
        text_printf(faults, "at byte %" PRIu64 " of %s, %s",
                    (uint64_t)hits.first - placements[nearest].offset, buffer->name,
                    buffer->role == ROLE_INPUT ? "which is an input"
                                               : "in a gap between its elements");
    }
}

static void run_again(const Checker *checker, const PlacedBuffers *buffers, Launch launch,
                      bool may_vary, CheckResult *result) {
    if (launch.run(launch.context) != 0) {
        text_add(&result->faults, "it failed when it was made again with the same inputs");
        return;
    }
    result->repeated = check_went_well(result, (int)cudaDeviceSynchronize());
    for (size_t i = 0; i < buffers->placements.count && !result->varies; i++) {
        const Placement *placement = &buffers->placements.items[i];
        Hits hits = {0};
        result->varies =
            buffer_is_result(buffers, i) &&
            check_went_well(result, compare_bytes(buffers->block + placement->offset,
                                                  block_copy_find(&checker->after, placement),
                                                  placement->bytes, &hits)) &&
            hits.count > 0;
        if (result->varies && !may_vary) {
            text_printf(&result->faults,
                        "a second run with the same inputs gave other bits in %s byte%s of %s, the "
                        "first at byte %llu",
                        figure_count(hits.count).text, plural(hits.count),
                        buffers->recipe->buffers[i].name, hits.first);
        }
    }
}

CheckResult check_call(Checker *checker, const PlacedBuffers *buffers, Launch launch,
                       const CheckRules *rules) {
    CheckResult result = {.unjudged =
                              why_results_are_unjudged(buffers->recipe, &buffers->placements),
                          .error = (int)cudaDeviceSynchronize()};
    if (result.unjudged == NULL && result.error == 0) {
        check_outputs(checker, buffers, rules, &result);
    }
    check_went_well(&result, block_copy_take(&checker->after, buffers));
    put_back(checker, buffers, &result);
    Hits stray = {0};
    if (check_went_well(&result, block_copy_compare(&checker->before, buffers, &stray)) &&
        stray.count > 0) {
        // A stray write comes first, because it may be the cause of the other faults.
        Text others = result.faults;
        result.faults = (Text){0};
        describe_stray_write(buffers, stray, &result.faults);
        text_printf(&result.faults, "%s%s", others.size > 0 ? "; " : "", text_string(&others));
        text_free(&others);
        result.first_fault = CHECK_STRAY_WRITE;
    }
    if (result.unjudged == NULL && result.faults.size == 0 && result.error == 0) {
        // What a call leaves undefined may also differ from run to run.
        run_again(checker, buffers, launch, rules->may_vary || result.counts.undefined > 0,
                  &result);
        check_note_fault(&result, result.faults.size > 0 ? CHECK_SECOND_RUN : CHECK_NONE);
    }
    return result;
}
