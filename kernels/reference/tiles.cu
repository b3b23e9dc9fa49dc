// Each of these operations is a batch of matrix products: rows of the first input times columns of
// the second. For a convolution, a batch is a group, and the first input is unfolded as it is read.
#include "kernels/reference/tiles.cuh"

#include <algorithm>

#include "kernels/grid_constant.cuh"
#include "kernels/reference/convolution.h"
#include "kernels/reference/matmul.h"

namespace {

constexpr int THREADS = 128;
constexpr int SIDE = 4;   // each thread computes SIDE x SIDE elements
constexpr int DEPTH = 16; // the terms that a block holds in shared memory at a time
constexpr int AXES = 1 + REF_SPATIAL_RANK;

// The rows, or the terms. Axis 0 moves through the first input by a plain stride. The other axes
// add `step` to a spatial position in it.
struct Space {
    int64_t first[AXES], size[AXES];
    int64_t step[AXES];
    int64_t other_stride[AXES]; // in the result for rows, and in the second input for terms
    int64_t count;
};

struct Place {
    int64_t at[AXES]; // an offset, and then the spatial position
    int64_t other;
};

struct Layout {
    Space rows, terms;
    // A position, once shifted and divided without a rest, has to lie within the extent.
    int64_t shift[AXES], divisor[AXES], extent[AXES], stride[AXES];
    int64_t result_strides[REF_RANK];
    int column_axis;                 // of the result
    int64_t column_stride;           // in the second input
    int64_t group_columns;           // 0 for matmul
    int64_t group_strides[2];        // in the inputs
    RefBox batches;                  // the result's batch axes, or the groups along axis 0
    int64_t row_tiles, column_tiles; // in one batch
    int64_t splits, terms_in_split;
};

// One matrix product of the batch. Columns are counted within it.
struct Batch {
    int64_t starts[2], result_start;
    int64_t first_column, end_column;
    int64_t terms, row_limit, column_limit;
};

__device__ Place place_in(const Space &space, int64_t n) {
    Place place = {};
#pragma unroll
    for (int d = AXES - 1; d >= 0; d--) {
        int64_t size = space.size[d];
        int64_t rest = size == 1               ? n
                       : (n | size) >> 32 == 0 ? uint32_t(n) / uint32_t(size)
                                               : n / size;
        int64_t i = n - rest * size;
        place.at[d] = (space.first[d] + i) * space.step[d];
        place.other += i * space.other_stride[d];
        n = rest;
    }
    return place;
}

__device__ __noinline__ Batch batch_of(const RefStep &step, const Layout &layout, int64_t n) {
    int64_t index[REF_RANK];
    ref_index_in(&layout.batches, n, index);
    int axis = layout.column_axis;
    Batch batch = {{},
                   0,
                   step.box.first[axis],
                   ref_last(&step.box, axis) + 1,
                   layout.terms.count,
                   INT64_MAX,
                   INT64_MAX};
    if (layout.group_columns > 0) {
        int64_t before = index[0] * layout.group_columns;
        batch.first_column = ref_max(batch.first_column - before, 0);
        batch.end_column = ref_min(batch.end_column - before, layout.group_columns);
        batch.result_start = (before - step.box.first[axis]) * layout.result_strides[axis];
        for (int i = 0; i < 2; i++) {
            batch.starts[i] = step.inputs[i].origin + index[0] * layout.group_strides[i];
        }
        return batch;
    }
    batch.result_start = -step.box.first[axis];
    for (int d = 0; d < axis - 1; d++) {
        batch.result_start += (index[d] - step.box.first[d]) * layout.result_strides[d];
    }
    for (int i = 0; i < 2; i++) {
        batch.starts[i] = ref_matmul_start(&step, i, index);
    }
    const int64_t *dims = step.value.shape.dims;
    batch.terms = ref_matmul_limit(&step, REF_MATMUL_K, index, batch.terms);
    batch.row_limit =
        ref_matmul_limit(&step, REF_MATMUL_M, index, dims[axis - 1]) - step.box.first[axis - 1];
    batch.column_limit = ref_matmul_limit(&step, REF_MATMUL_N, index, dims[axis]);
    return batch;
}

__device__ RefNumber read_row_term(const RefStep &step, const Layout &layout, int64_t start,
                                   const Place &row, const Place &term) {
    int64_t offset = start + row.at[0] + term.at[0];
#pragma unroll
    for (int d = 1; d < AXES; d++) {
        int64_t position = row.at[d] + term.at[d] + layout.shift[d];
        if (layout.divisor[d] > 1 && position > 0) {
            int64_t whole = position >> 32 == 0 ? uint32_t(position) / uint32_t(layout.divisor[d])
                                                : position / layout.divisor[d];
            position = whole * layout.divisor[d] == position ? whole : -1;
        }
        if (position < 0 || position >= layout.extent[d]) {
            return ref_number(0, 0);
        }
        offset += position * layout.stride[d];
    }
    return ref_operand(&step, 0, offset);
}

struct Sums {
    double value[SIDE][SIDE], size[SIDE][SIDE], error[SIDE][SIDE];
    float peak[SIDE][SIDE];
};

template <bool WITH_ERRORS, int ROWS, int COLUMNS>
__device__ void add_terms(Sums &sums, const RefNumber (&a)[DEPTH][ROWS],
                          const RefNumber (&b)[DEPTH][COLUMNS], int row, int column) {
#pragma unroll 2
    for (int k = 0; k < DEPTH; k++) {
#pragma unroll
        for (int i = 0; i < SIDE; i++) {
            RefNumber x = a[k][row + i * (ROWS / SIDE)];
#pragma unroll
            for (int j = 0; j < SIDE; j++) {
                RefNumber y = b[k][column + j * (COLUMNS / SIDE)];
                sums.value[i][j] += x.value * y.value;
                sums.size[i][j] += fabs(x.value) * fabs(y.value);
                if (WITH_ERRORS) {
                    sums.error[i][j] += x.error * (fabs(y.value) + y.error);
                    sums.error[i][j] += fabs(x.value) * y.error;
                }
            }
        }
    }
#pragma unroll
    for (int n = 0; n < SIDE * SIDE; n++) {
        float &peak = sums.peak[n / SIDE][n % SIDE];
        peak = fmaxf(peak, float(fabs(sums.value[n / SIDE][n % SIDE])));
    }
}

__device__ __noinline__ RefNumber result_of(const RefStep &step, RefSum sum, int64_t terms) {
    return ref_round(ref_sum_result(&step, &sum, terms), step.value.type);
}

// With more than one split, the sums go to `partials`, one copy of the box for each split.
template <int COLUMNS>
__global__ void __launch_bounds__(THREADS)
    multiply(const GRID_CONSTANT RefStep step, const GRID_CONSTANT Layout layout, RefNumber *result,
             RefSum *partials) {
    constexpr int ROWS = THREADS * SIDE * SIDE / COLUMNS;
    __shared__ RefNumber a[DEPTH][ROWS], b[DEPTH][COLUMNS];
    __shared__ Place terms[DEPTH];
    __shared__ int64_t row_results[ROWS];
    __shared__ Batch batch;

    int64_t block = blockIdx.x;
    int64_t tiles = layout.row_tiles * layout.column_tiles;
    int64_t first_row = block % tiles / layout.column_tiles * ROWS;
    int64_t split = blockIdx.y;
    int thread = threadIdx.x;
    if (thread == 0) {
        batch = batch_of(step, layout, block / tiles);
    }
    bool has_row = first_row + thread % ROWS < layout.rows.count;
    Place own_row = place_in(layout.rows, first_row + thread % ROWS);
    if (thread < ROWS) {
        row_results[thread] = own_row.other;
    }
    __syncthreads();
    int64_t first_column = batch.first_column + block % layout.column_tiles * COLUMNS;
    int64_t own_column = first_column + thread % COLUMNS;
    int64_t end = ref_min(batch.terms, (split + 1) * layout.terms_in_split);
    int row = thread / (COLUMNS / SIDE);
    int column = thread % (COLUMNS / SIDE);

    Sums sums = {};
    bool has_fractions = false;
    for (int64_t first = split * layout.terms_in_split; first < end; first += DEPTH) {
        if (thread < DEPTH) {
            terms[thread] = place_in(layout.terms, first + thread);
        }
        __syncthreads();
        bool has_errors = false;
        auto note = [&](RefNumber x) {
            has_errors |= x.error != 0;
            has_fractions |= !ref_is_whole(x);
            return x;
        };
        for (int k = thread / ROWS; k < DEPTH; k += THREADS / ROWS) {
            a[k][thread % ROWS] =
                has_row && first + k < end
                    ? note(read_row_term(step, layout, batch.starts[0], own_row, terms[k]))
                    : ref_number(0, 0);
        }
        for (int k = thread / COLUMNS; k < DEPTH; k += THREADS / COLUMNS) {
            int64_t offset = batch.starts[1] + own_column * layout.column_stride + terms[k].other;
            b[k][thread % COLUMNS] = own_column < batch.end_column && first + k < end
                                         ? note(ref_operand(&step, 1, offset))
                                         : ref_number(0, 0);
        }
        if (__syncthreads_or(has_errors)) {
            add_terms<true>(sums, a, b, row, column);
        } else {
            add_terms<false>(sums, a, b, row, column);
        }
    }
    has_fractions = __syncthreads_or(has_fractions);

#pragma unroll
    for (int n = 0; n < SIDE * SIDE; n++) {
        int i = n / SIDE;
        int j = n % SIDE;
        int in_tile = row + i * (ROWS / SIDE);
        int64_t at_column = first_column + column + j * (COLUMNS / SIDE);
        if (first_row + in_tile >= layout.rows.count || at_column >= batch.end_column) {
            continue;
        }
        int64_t at = batch.result_start + row_results[in_tile] +
                     at_column * layout.result_strides[layout.column_axis];
        RefSum sum = {sums.value[i][j], sums.size[i][j], sums.error[i][j], sums.peak[i][j],
                      has_fractions};
        if (layout.splits > 1) {
            partials[split * ref_volume(&step.box) + at] = sum;
        } else if (first_row + in_tile >= batch.row_limit || at_column >= batch.column_limit) {
            result[at] = ref_number(step.value.reals[0], 0);
        } else {
            result[at] = result_of(step, sum, batch.terms);
        }
    }
}

__global__ void join_splits(const GRID_CONSTANT RefStep step, int64_t splits, int64_t terms,
                            const RefSum *partials, RefNumber *result) {
    int64_t count = ref_volume(&step.box);
    int64_t n = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    if (n >= count) {
        return;
    }
    int64_t index[REF_RANK];
    ref_index_in(&step.box, n, index);
    bool is_matmul = step.value.operation == REF_MATMUL;
    if (is_matmul && ref_matmul_is_padding(&step, index)) {
        result[n] = ref_number(step.value.reals[0], 0);
    } else {
        RefSum sum = partials[n];
        for (int64_t split = 1; split < splits; split++) {
            ref_sum_join(&sum, &partials[split * count + n]);
        }
        result[n] = result_of(
            step, sum, is_matmul ? ref_matmul_limit(&step, REF_MATMUL_K, index, terms) : terms);
    }
}

void set_axis(Space &space, int axis, int64_t first, int64_t size, int64_t step, int64_t stride) {
    space.first[axis] = first;
    space.size[axis] = size;
    space.step[axis] = step;
    space.other_stride[axis] = stride;
    space.count = (axis == 0 ? 1 : space.count) * size;
}

void lay_out_matmul(const RefStep &step, Layout &layout) {
    int row = step.value.shape.rank - 2;
    const RefView &a = step.inputs[0];
    const RefView &b = step.inputs[1];
    set_axis(layout.rows, 0, step.box.first[row], step.box.size[row], a.strides[row],
             layout.result_strides[row]);
    set_axis(layout.terms, 0, 0, a.shape.dims[row + 1], a.strides[row + 1], b.strides[row]);
    for (int d = 1; d < AXES; d++) {
        set_axis(layout.rows, d, 0, 1, 0, 0);
        set_axis(layout.terms, d, 0, 1, 0, 0);
        layout.extent[d] = 1;
    }
    layout.column_axis = row + 1;
    layout.column_stride = b.strides[row + 1];
    layout.batches = step.box;
    layout.batches.size[row] = layout.batches.size[row + 1] = 1;
}

void lay_out_convolution(const RefStep &step, Layout &layout) {
    RefConvolution c = ref_convolution_of(&step);
    RefBox terms = ref_convolution_terms(&c);
    const int64_t *a = step.inputs[0].strides;
    const int64_t *b = step.inputs[1].strides;
    bool of_filter = c.result == REF_FILTER;
    bool of_image = c.result == REF_IMAGE;
    int row = of_filter ? 1 : 0;
    set_axis(layout.rows, 0, step.box.first[row], step.box.size[row], a[row],
             layout.result_strides[row]);
    set_axis(layout.terms, 0, 0, terms.size[0], a[1 - row], b[of_filter || of_image ? 0 : 1]);
    for (int s = 0; s < REF_SPATIAL_RANK; s++) {
        int d = s + 2;
        set_axis(layout.rows, s + 1, step.box.first[d], step.box.size[d],
                 of_filter  ? c.dilation[s]
                 : of_image ? 1
                            : c.stride[s],
                 layout.result_strides[d]);
        set_axis(layout.terms, s + 1, 0, terms.size[d],
                 of_filter  ? c.stride[s]
                 : of_image ? -c.dilation[s]
                            : c.dilation[s],
                 b[d]);
        layout.shift[s + 1] = of_image ? c.padding[s] : -c.padding[s];
        layout.divisor[s + 1] = of_image ? c.stride[s] : 1;
        layout.extent[s + 1] = step.inputs[0].shape.dims[d];
        layout.stride[s + 1] = a[d];
    }
    layout.column_axis = 1 - row;
    layout.column_stride = b[of_filter || of_image ? 1 : 0];
    layout.group_columns = of_image ? c.group_inputs : c.group_outputs;
    layout.group_strides[0] = a[1] * (of_image ? c.group_outputs : c.group_inputs);
    layout.group_strides[1] = b[row] * c.group_outputs;
    RefShape scalar = {};
    layout.batches = ref_whole(&scalar);
    layout.batches.first[0] = step.box.first[1 - row] / layout.group_columns;
    layout.batches.size[0] =
        ref_last(&step.box, 1 - row) / layout.group_columns - layout.batches.first[0] + 1;
}

int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

} // namespace

bool ref_multiply_in_tiles(const RefStep &step, RefNumber *result, void *spare, size_t spare_bytes,
                           cudaStream_t stream) {
    constexpr int64_t ENOUGH_BLOCKS = 1024;
    constexpr int64_t SHORT_SUM = 256;
    if (step.value.operation != REF_MATMUL && step.value.operation != REF_CONVOLUTION) {
        return false;
    }
    Layout layout = {};
    int64_t volume = 1;
    for (int d = REF_RANK - 1; d >= 0; d--) {
        layout.result_strides[d] = volume;
        volume *= step.box.size[d];
    }
    (step.value.operation == REF_MATMUL ? lay_out_matmul : lay_out_convolution)(step, layout);
    int64_t columns = step.box.size[layout.column_axis];
    columns = layout.group_columns > 0 ? std::min(columns, layout.group_columns) : columns;
    bool is_narrow = columns <= 16;
    layout.column_tiles = divide_up(columns, is_narrow ? 16 : 32);
    layout.row_tiles = divide_up(layout.rows.count, is_narrow ? 128 : 64);
    int64_t blocks = ref_volume(&layout.batches) * layout.row_tiles * layout.column_tiles;
    // Nearly all of a tile would be empty for a depthwise convolution, or for very small matrices.
    if (blocks > INT32_MAX || (layout.terms.count < SHORT_SUM && volume < blocks * 256)) {
        return false;
    }
    // A weight gradient, and attention over many keys, have long sums and few results. The sums are
    // split to keep the GPU busy.
    int64_t splits = std::min({ENOUGH_BLOCKS / blocks, layout.terms.count / SHORT_SUM,
                               int64_t(spare_bytes / sizeof(RefSum)) / volume});
    layout.splits = std::max(splits, int64_t{1});
    layout.terms_in_split = divide_up(layout.terms.count, layout.splits);
    auto *partials = static_cast<RefSum *>(spare);
    (is_narrow ? multiply<16> : multiply<32>)<<<dim3(blocks, layout.splits), THREADS, 0, stream>>>(
        step, layout, result, partials);
    if (layout.splits > 1) {
        join_splits<<<divide_up(volume, THREADS), THREADS, 0, stream>>>(
            step, layout.splits, layout.terms.count, partials, result);
    }
    return true;
}
