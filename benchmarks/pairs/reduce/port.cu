// Sum, maximum and argmax of each channel in two passes: blocks stride over the samples,
// then one warp merges their partial results.
#include <cuda_runtime.h>
#include <cfloat>
#include <climits>
#include <vector>
#include "harness.h"

constexpr int BLOCK = 128;
constexpr int BLOCKS = 5;
constexpr unsigned FULL = 0xffffffffu;

struct Stats {
    float sum;
    float best;
    int pos;
};

__constant__ float2 calibration;

__device__ Stats identity() {
    return Stats{0.0f, -FLT_MAX, INT_MAX};
}

__device__ void merge(Stats &into, const Stats &other) {
    into.sum += other.sum;
    bool wins = other.best > into.best || (other.best == into.best && other.pos < into.pos);
    if (wins) {
        into.best = other.best;
        into.pos = other.pos;
    }
}

__device__ Stats warp_merge(Stats mine) {
    for (int step = 16; step > 0; step /= 2) {
        Stats theirs;
        theirs.sum = __shfl_xor_sync(FULL, mine.sum, step);
        theirs.best = __shfl_xor_sync(FULL, mine.best, step);
        theirs.pos = __shfl_xor_sync(FULL, mine.pos, step);
        merge(mine, theirs);
    }
    return mine;
}

__global__ void partial_kernel(const float *signal, int n, Stats *partials) {
    __shared__ Stats per_warp[32];
    const int lane = threadIdx.x & 31;
    const int warp = threadIdx.x >> 5;
    Stats local = identity();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float v = (signal[i] - calibration.y) * calibration.x;
        merge(local, Stats{v, v, i});
    }
    local = warp_merge(local);
    if (lane == 0) per_warp[warp] = local;
    __syncthreads();
    if (warp == 0) {
        Stats whole = lane < BLOCK / 32 ? per_warp[lane] : identity();
        whole = warp_merge(whole);
        if (lane == 0) partials[blockIdx.x] = whole;
    }
}

__global__ void final_kernel(const Stats *partials, int count, Stats *result) {
    Stats s = identity();
    for (int b = threadIdx.x; b < count; b += 32) merge(s, partials[b]);
    s = warp_merge(s);
    if (threadIdx.x == 0) *result = s;
}

void channel_stats_gpu(int channels, int n, const float *raw, const float *gain,
                       const float *offset, float *total, float *peak, int *where) {
    float *d_raw;
    Stats *d_partials, *d_results;
    cudaMalloc(&d_raw, channels * n * sizeof(float));
    cudaMalloc(&d_partials, BLOCKS * sizeof(Stats));
    cudaMalloc(&d_results, channels * sizeof(Stats));
    cudaMemcpy(d_raw, raw, channels * n * sizeof(float), cudaMemcpyHostToDevice);

    for (int ch = 0; ch < channels; ch++) {
        float2 cal = make_float2(gain[ch], offset[ch]);
        cudaMemcpyToSymbol(calibration, &cal, sizeof(cal));
        partial_kernel<<<BLOCKS, BLOCK>>>(d_raw + ch * n, n, d_partials);
        final_kernel<<<1, 32>>>(d_partials, BLOCKS, d_results + ch);
    }

    std::vector<Stats> results(channels);
    cudaMemcpy(results.data(), d_results, channels * sizeof(Stats), cudaMemcpyDeviceToHost);
    for (int ch = 0; ch < channels; ch++) {
        total[ch] = results[ch].sum;
        peak[ch] = results[ch].best;
        where[ch] = results[ch].pos;
    }
    cudaFree(d_raw);
    cudaFree(d_partials);
    cudaFree(d_results);
}

int main() {
    constexpr int CHANNELS = 3, SAMPLES = 1777;
    std::vector<float> raw(CHANNELS * SAMPLES);
    const float gain[CHANNELS] = {0.013f, 0.021f, 0.017f};
    const float offset[CHANNELS] = {31.5f, 262.25f, 74.75f};
    float total[CHANNELS], peak[CHANNELS];
    int where[CHANNELS];
    for (int i = 0; i < CHANNELS * SAMPLES; i++) raw[i] = (int)(256 * noise(1, i));
    channel_stats_gpu(CHANNELS, SAMPLES, raw.data(), gain, offset, total, peak, where);
    for (int c = 0; c < CHANNELS; c++) output("total", c, total[c]);
    for (int c = 0; c < CHANNELS; c++) output("peak", c, peak[c]);
    for (int c = 0; c < CHANNELS; c++) output("where", c, where[c]);
    return 0;
}
