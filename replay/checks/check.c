// Everything that the call may write is put back from a copy of the block. What then still differs
// from the copy was written astray, however the buffers overlap.
#include "replay/checks/check.h"

#include <cuda_runtime_api.h>
#include <inttypes.h>

#include "kernels/scan.h"
#include "replay/checks/views.h"

static bool went_well(CheckResult *result, int error) {
    result->error = result->error != 0 ? result->error : error;
    return result->error == 0;
}

// After each check.
static void note_fault(CheckResult *result, CheckKind kind) {
    result->first_fault =
        result->first_fault == CHECK_NONE && result->faults.size > 0 ? kind : result->first_fault;
}

int check_begin(Checker *checker, const PlacedBuffers *buffers) {
    cudaError_t error = cudaDeviceSynchronize();
    if (error == cudaSuccess && buffers->bytes > checker->capacity) {
        uint64_t each = (buffers->bytes / LAYOUT_ALIGNMENT + 1) * LAYOUT_ALIGNMENT;
        cudaFree(checker->before);
        *checker = (Checker){0};
        error = cudaMalloc((void **)&checker->before, 2 * each);
        if (error == cudaSuccess) {
            checker->after = checker->before + each;
            checker->capacity = each;
        }
    }
    error = error != cudaSuccess ? error
                                 : cudaMemcpy(checker->before, buffers->block, buffers->bytes,
                                              cudaMemcpyDeviceToDevice);
    return (int)(error != cudaSuccess ? error : cudaDeviceSynchronize());
}

static bool is_result(const PlacedBuffers *buffers, size_t index) {
    Role role = buffers->recipe->buffers[index].role;
    return (role == ROLE_OUTPUT || role == ROLE_UPDATE) &&
           !buffers->placements.items[index].is_null;
}

static bool is_dense(const Buffer *buffer) {
    uint64_t elements = 0;
    return tensor_elements(&buffer->shape, &elements) &&
           elements * buffer->shape.type->bits == buffer->bytes * 8;
}

static void add_hits(Text *faults, const Buffer *buffer, const View *view, Hits hits,
                     const char *what) {
    if (hits.count > 0) {
        text_separate(faults, "; ");
        text_printf(faults, "%s has %s element%s %s, the first at ", buffer->name,
                    figure_count(hits.count).text, plural(hits.count), what);
        view_add_index(faults, view, hits.first);
    }
}

static void scan_results(const PlacedBuffers *buffers, CheckResult *result) {
    for (size_t i = 0; i < buffers->placements.count; i++) {
        const Buffer *buffer = &buffers->recipe->buffers[i];
        View view;
        Scan scan;
        if (is_result(buffers, i) && view_of_buffer(buffers, i, buffers->block, &view) &&
            view.type != NUMBER_OTHER &&
            went_well(result, scan_numbers(&view, is_dense(buffer), &scan))) {
            add_hits(&result->faults, buffer, &view, scan.poisoned, "left unwritten");
            note_fault(result, CHECK_UNWRITTEN);
            add_hits(&result->faults, buffer, &view, scan.not_finite, "of NaN or Inf");
            note_fault(result, CHECK_NOT_FINITE);
        }
    }
}

static void put_back(const Checker *checker, const PlacedBuffers *buffers, CheckResult *result) {
    for (size_t i = 0; i < buffers->placements.count; i++) {
        const Buffer *buffer = &buffers->recipe->buffers[i];
        const Placement *placement = &buffers->placements.items[i];
        const char *from = checker->before + placement->offset;
        View view;
        if (buffer->role == ROLE_INPUT || placement->is_null) {
            continue;
        }
        went_well(result, view_of_buffer(buffers, i, buffers->block, &view) && !is_dense(buffer)
                              ? copy_elements(&view, from)
                              : (int)cudaMemcpy(buffers->block + placement->offset, from,
                                                placement->bytes, cudaMemcpyDeviceToDevice));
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
    text_separate(faults, "; ");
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
    result->repeated = went_well(result, (int)cudaDeviceSynchronize());
    for (size_t i = 0; i < buffers->placements.count && !result->varies; i++) {
        const Placement *placement = &buffers->placements.items[i];
        Hits hits = {0};
        result->varies = is_result(buffers, i) &&
                         went_well(result, compare_bytes(buffers->block + placement->offset,
                                                         checker->after + placement->offset,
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

// In place is fine, unless a product reads the buffer; so are tensors that lie in each other's
// gaps.
static bool spoils(const PlacedBuffers *buffers, size_t written, size_t other) {
    const Placement *a = &buffers->placements.items[written];
    const Placement *b = &buffers->placements.items[other];
    const Buffer *one = &buffers->recipe->buffers[written];
    const Buffer *two = &buffers->recipe->buffers[other];
    const Product *product = &buffers->recipe->product;
    if (!placements_overlap(a, b)) {
        return false;
    }
    if (a->offset == b->offset) {
        bool is_operand =
            product->operations > 0 && (product->formula.kind == PRODUCT_NONE ||
                                        (int)other == product->a || (int)other == product->b);
        return a->bytes != b->bytes || two->role != ROLE_INPUT || is_operand;
    }
    return one->shape.type == NULL || is_dense(one) ||
           !integers_same(one->shape.strides, two->shape.strides);
}

static const char *why_unjudged(const PlacedBuffers *buffers) {
    for (size_t i = 0; i < buffers->placements.count; i++) {
        for (size_t k = 0; is_result(buffers, i) && k < buffers->placements.count; k++) {
            if (k != i && spoils(buffers, i, k)) {
                return "a result overlaps another of its buffers, as in the log";
            }
        }
    }
    return buffers->recipe->unsound_input;
}

CheckResult check_end(Checker *checker, const PlacedBuffers *buffers, Launch launch,
                      bool may_vary) {
    CheckResult result = {.unjudged = why_unjudged(buffers), .error = (int)cudaDeviceSynchronize()};
    if (result.unjudged == NULL) {
        scan_results(buffers, &result);
    }
    if (result.unjudged == NULL && buffers->recipe->product.formula.kind != PRODUCT_NONE &&
        result.faults.size == 0) {
        result.compared = went_well(
            &result, accuracy_measure(buffers, checker->before, &result.accuracy, &result.faults));
        note_fault(&result, CHECK_REFERENCE);
    }
    went_well(&result, (int)cudaMemcpy(checker->after, buffers->block, buffers->bytes,
                                       cudaMemcpyDeviceToDevice));
    put_back(checker, buffers, &result);
    Hits stray = {0};
    if (went_well(&result,
                  compare_bytes(buffers->block, checker->before, buffers->bytes, &stray)) &&
        stray.count > 0) {
        describe_stray_write(buffers, stray, &result.faults);
        note_fault(&result, CHECK_STRAY_WRITE);
    }
    if (result.unjudged == NULL && result.faults.size == 0 && result.error == 0) {
        run_again(checker, buffers, launch, may_vary, &result);
        note_fault(&result, CHECK_SECOND_RUN);
    }
    return result;
}
