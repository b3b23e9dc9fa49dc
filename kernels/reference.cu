#include "kernels/reference.h"

#include "kernels/generator.h"
#include "kernels/numbers.cuh"

namespace {

struct Index {
    int64_t at[PRODUCT_RANK];
};

__device__ Sample results[MOST_SAMPLES];

__device__ Index unflatten(uint64_t flat, const int64_t *dims) {
    Index index;
    for (int d = PRODUCT_RANK - 1; d >= 0; d--) {
        index.at[d] = static_cast<int64_t>(flat % dims[d]);
        flat /= dims[d];
    }
    return index;
}

__device__ int64_t offset_of(const View &view, const Index &index) {
    int64_t offset = 0;
    for (int d = 0; d < PRODUCT_RANK; d++) {
        if (index.at[d] < 0 || index.at[d] >= view.dims[d]) {
            return -1;
        }
        offset += index.at[d] * view.strides[d];
    }
    return offset;
}

// Zero outside the tensor, which is what padding is.
__device__ double value_at(const View &view, const Index &index) {
    int64_t offset = offset_of(view, index);
    return offset < 0 ? 0
                      : decode(view.type, load_bits(view.start + offset * view.width, view.width));
}

__device__ Index broadcast(Index index, const View &from, const View &to, int rank) {
    for (int d = 0; d < rank; d++) {
        index.at[d] = index.at[d] * to.dims[d] / from.dims[d];
    }
    return index;
}

struct Term {
    double value, size;
};

// `index` is the term's place in `view`.
__device__ Term apply_steps(const ReferenceJob &job, FusedStage stage, const View &view,
                            const Index &index, Term term) {
    for (int i = 0; i < job.formula.step_count; i++) {
        const FusedStep &step = job.formula.steps[i];
        if (step.stage != stage) {
            continue;
        }
        term = {term.value * step.factor, term.size * fabs(step.factor)};
        if (step.kind == FUSED_RELU) {
            term.value = fmax(term.value, 0.0);
            continue;
        }
        // A tensor whose factor is zero is not read, and may hold anything.
        double operand = step.operand_factor == 0
                             ? 0
                             : step.operand_factor *
                                   value_at(job.operands[i],
                                            broadcast(index, view, job.operands[i], PRODUCT_RANK));
        term = step.kind == FUSED_ADD ? Term{term.value + operand, term.size + fabs(operand)}
                                      : Term{term.value * operand, term.size * fabs(operand)};
    }
    return term;
}

// Padding is added after the steps.
__device__ double product_at(const ReferenceJob &job, const Index &a, const Index &b) {
    if (offset_of(job.a, a) < 0 || offset_of(job.b, b) < 0) {
        return 0;
    }
    return apply_steps(job, STAGE_A, job.a, a, {value_at(job.a, a), 0}).value *
           apply_steps(job, STAGE_B, job.b, b, {value_at(job.b, b), 0}).value;
}

// The extent of the sum, as dimensions: batch, channel, and taps or positions.
__host__ __device__ Index extent_of(const ReferenceJob &job) {
    const int64_t *b = job.b.dims;
    switch (job.formula.kind) {
    case PRODUCT_FORWARD:
        return {{1, b[1], b[2], b[3], b[4]}};
    case PRODUCT_BACKWARD_DATA:
        return {{1, b[0] / (job.result.dims[1] / b[1]), b[2], b[3], b[4]}};
    case PRODUCT_BACKWARD_FILTER:
        return {{b[0], 1, b[2], b[3], b[4]}};
    default:
        return {{1, 1, 1, 1, b[3]}};
    }
}

__device__ double matmul_term(const ReferenceJob &job, const Index &out, int64_t k) {
    Index a = broadcast(out, job.result, job.a, 3);
    Index b = broadcast(out, job.result, job.b, 3);
    a.at[4] = b.at[3] = k;
    return product_at(job, a, b);
}

__device__ double convolution_term(const ReferenceJob &job, const Index &out, const Index &term) {
    const Formula &formula = job.formula;
    bool of_filter = formula.kind == PRODUCT_BACKWARD_FILTER;
    bool of_data = formula.kind == PRODUCT_BACKWARD_DATA;
    const int64_t *filter = of_filter ? job.result.dims : job.b.dims;
    int64_t per_group = filter[0] / ((of_data ? job.result : job.a).dims[1] / filter[1]);
    Index a = out;
    Index b = term;
    if (of_filter) {
        a.at[0] = term.at[0];
        a.at[1] = out.at[0] / per_group * filter[1] + out.at[1];
        b.at[1] = out.at[0];
    } else if (of_data) {
        a.at[1] = b.at[0] = out.at[1] / filter[1] * per_group + term.at[1];
        b.at[1] = out.at[1] % filter[1];
    } else {
        a.at[1] = out.at[1] / per_group * filter[1] + term.at[1];
        b.at[0] = out.at[1];
    }
    for (int s = 0; s < SPATIAL_RANK; s++) {
        int64_t tap = (of_filter ? out : term).at[s + 2];
        int64_t position = (of_filter ? term : out).at[s + 2];
        int64_t shift = (formula.flipped ? filter[s + 2] - 1 - tap : tap) * formula.dilation[s] -
                        formula.pad[s];
        if (of_data && (position - shift) % formula.stride[s] != 0) {
            return 0;
        }
        a.at[s + 2] =
            of_data ? (position - shift) / formula.stride[s] : position * formula.stride[s] + shift;
    }
    return product_at(job, a, b);
}

__device__ Sample finish(const ReferenceJob &job, const Index &out, double sum, double squares) {
    Term term = apply_steps(
        job, STAGE_RESULT, job.result, out,
        {job.formula.alpha * sum, fabs(job.formula.alpha) * (sqrt(squares) + fabs(sum))});
    return {static_cast<uint64_t>(offset_of(job.result, out)), term.value,
            value_at(job.result, out), term.size};
}

// A block for each sample.
__global__ void cudnnlog_reference(const __grid_constant__ ReferenceJob job, uint64_t terms,
                                   uint64_t seed) {
    __shared__ double sums[GRID_THREADS];
    __shared__ double squares[GRID_THREADS];
    uint64_t outputs = element_count(job.result);
    uint64_t flat = gridDim.x == outputs || blockIdx.x == 0 ? blockIdx.x
                    : blockIdx.x == 1                       ? outputs - 1
                                      : mix_64_bits(mix_64_bits(seed) + blockIdx.x) % outputs;
    Index out = unflatten(flat, job.result.dims);
    Index extent = extent_of(job);
    double sum = 0;
    double square = 0;
    for (uint64_t t = threadIdx.x; t < terms; t += GRID_THREADS) {
        double term = job.formula.kind == PRODUCT_MATMUL
                          ? matmul_term(job, out, static_cast<int64_t>(t))
                          : convolution_term(job, out, unflatten(t, extent.at));
        sum += term;
        square += term * term;
    }
    sums[threadIdx.x] = sum;
    squares[threadIdx.x] = square;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (unsigned i = 1; i < GRID_THREADS; i++) {
            sum += sums[i];
            square += squares[i];
        }
        results[blockIdx.x] = finish(job, out, sum, square);
    }
}

} // namespace

uint64_t reference_terms(const ReferenceJob *job) {
    uint64_t terms = 1;
    for (int64_t size : extent_of(*job).at) {
        terms *= size;
    }
    return terms;
}

int reference_sample(const ReferenceJob *job, uint64_t seed, Sample *samples, unsigned count) {
    if (count == 0 || count > MOST_SAMPLES) {
        return cudaErrorInvalidValue;
    }
    cudnnlog_reference<<<count, GRID_THREADS>>>(*job, reference_terms(job), seed);
    cudaError_t error = cudaGetLastError();
    return error != cudaSuccess ? error
                                : cudaMemcpyFromSymbol(samples, results, count * sizeof *samples);
}
