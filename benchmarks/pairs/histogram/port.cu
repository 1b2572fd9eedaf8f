// Feature hashing with a private histogram per block. The host packs the measured events and
// sends them in chunks through one device buffer.
#include <cuda_runtime.h>
#include <algorithm>
#include <cmath>
#include <vector>
#include "harness.h"

constexpr int THREADS = 64;
constexpr int GRID = 3;
constexpr int CHUNK = 1024;
constexpr int MAX_BINS = 128;
constexpr unsigned PRIME = 0x7fffffffu;

struct Event {
    unsigned id;
    float w;
};

__device__ unsigned scramble(unsigned id) {
    unsigned long long wide = 48271ull * id + 11u;
    unsigned folded = (unsigned)(wide & PRIME) + (unsigned)(wide >> 31);
    return folded >= PRIME ? folded - PRIME : folded;
}

__global__ void histogram_kernel(const Event *events, int n, int bins, float *g_sum,
                                 int *g_count) {
    __shared__ float s_sum[MAX_BINS];
    __shared__ int s_count[MAX_BINS];
    for (int slot = threadIdx.x; slot < bins; slot += blockDim.x) {
        s_sum[slot] = 0.0f;
        s_count[slot] = 0;
    }
    __syncthreads();

    const int stride = blockDim.x * gridDim.x;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
        const Event ev = events[i];
        const unsigned code = scramble(ev.id);
        const int bin = (code >> 1) % bins;
        const int odd = code & 1u;
        const float sign = 1 - 2 * odd;
        atomicAdd(&s_sum[bin], sign * ev.w);
        atomicAdd(&s_count[bin], 1);
    }
    __syncthreads();

    for (int out = threadIdx.x; out < bins; out += blockDim.x) {
        const int seen = s_count[out];
        if (seen != 0) {
            atomicAdd(&g_sum[out], s_sum[out]);
            atomicAdd(&g_count[out], seen);
        }
    }
}

void hash_features_gpu(int total, const unsigned *key, const float *weight, int bins,
                       float *mass, int *hits) {
    Event *d_events;
    float *d_sum;
    int *d_count;
    cudaMalloc(&d_events, CHUNK * sizeof(Event));
    cudaMalloc(&d_sum, bins * sizeof(float));
    cudaMalloc(&d_count, bins * sizeof(int));
    cudaMemset(d_sum, 0, bins * sizeof(float));
    cudaMemset(d_count, 0, bins * sizeof(int));

    std::vector<Event> staging(CHUNK);
    for (int begin = 0; begin < total; begin += CHUNK) {
        const int end = std::min(begin + CHUNK, total);
        int filled = 0;
        for (int src = begin; src < end; src++) {
            if (std::isnan(weight[src])) continue;
            staging[filled].id = key[src];
            staging[filled].w = weight[src];
            filled++;
        }
        cudaMemcpy(d_events, staging.data(), filled * sizeof(Event), cudaMemcpyHostToDevice);
        histogram_kernel<<<GRID, THREADS>>>(d_events, filled, bins, d_sum, d_count);
    }

    cudaMemcpy(mass, d_sum, bins * sizeof(float), cudaMemcpyDeviceToHost);
    cudaMemcpy(hits, d_count, bins * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(d_events);
    cudaFree(d_sum);
    cudaFree(d_count);
}

int main() {
    const int events = 2500, buckets = 75;
    std::vector<unsigned> key(events);
    std::vector<float> weight(events);
    for (int i = 0; i < events; i++) {
        key[i] = noise(1, i) < 0.15 ? 4242 : 37 * static_cast<unsigned>(65536 * noise(2, i));
        weight[i] = noise(3, i) < 0.01 ? NAN : static_cast<float>(0.1 + 1.7 * noise(4, i));
    }
    std::vector<float> mass(buckets);
    std::vector<int> hits(buckets);
    hash_features_gpu(events, key.data(), weight.data(), buckets, mass.data(), hits.data());
    for (int b = 0; b < buckets; b++) output("mass", b, mass[b]);
    for (int b = 0; b < buckets; b++) output("hits", b, hits[b]);
    return 0;
}
