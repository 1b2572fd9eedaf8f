// Causal attention with an online softmax: a thread per query, a block per head and query tile,
// and tiles of keys and values in dynamic shared memory.
#include <cuda_runtime.h>
#include <cmath>
#include <vector>
#include "harness.h"

constexpr int Q_TILE = 16;
constexpr int KV_TILE = 8;
constexpr int HEAD_DIM = 6;

template <int D>
__global__ void flash_kernel(const float *Q, const float *K, const float *V, float *O, int seq,
                             int heads, float softmax_scale) {
    extern __shared__ float smem[];
    float *k_tile = smem;
    float *v_tile = smem + KV_TILE * D;
    const int head = blockIdx.y;
    const int qi = blockIdx.x * Q_TILE + threadIdx.x;
    const int token_stride = heads * D;
    const bool active = qi < seq;

    float q_reg[D], acc[D];
    for (int d = 0; d < D; d++) {
        q_reg[d] = active ? Q[qi * token_stride + head * D + d] * softmax_scale : 0.0f;
        acc[d] = 0.0f;
    }
    float run_max = -INFINITY;
    float denom = 0.0f;

    const int kv_end = min(seq, (int)(blockIdx.x + 1) * Q_TILE);
    for (int base = 0; base < kv_end; base += KV_TILE) {
        __syncthreads();
        for (int e = threadIdx.x; e < KV_TILE * D; e += Q_TILE) {
            int token = base + e / D;
            int at = token * token_stride + head * D + e % D;
            k_tile[e] = token < seq ? K[at] : 0.0f;
            v_tile[e] = token < seq ? V[at] : 0.0f;
        }
        __syncthreads();

        float logit[KV_TILE];
        float new_max = run_max;
        for (int j = 0; j < KV_TILE; j++) {
            float s = 0.0f;
            for (int d = 0; d < D; d++) s += q_reg[d] * k_tile[j * D + d];
            logit[j] = base + j <= qi ? s : -INFINITY;
            new_max = fmaxf(new_max, logit[j]);
        }
        const float shrink = expf(run_max - new_max);
        denom *= shrink;
        for (int d = 0; d < D; d++) acc[d] *= shrink;
        for (int j = 0; j < KV_TILE; j++) {
            float p = expf(logit[j] - new_max);
            denom += p;
            for (int d = 0; d < D; d++) acc[d] += p * v_tile[j * D + d];
        }
        run_max = new_max;
    }

    if (active) {
        const float inv_denom = 1.0f / denom;
        for (int d = 0; d < D; d++) O[qi * token_stride + head * D + d] = acc[d] * inv_denom;
    }
}

void attention_gpu(int seq, int heads, const float *q, const float *k, const float *v,
                   float *out) {
    const size_t bytes = sizeof(float) * seq * heads * HEAD_DIM;
    float *d_q, *d_k, *d_v, *d_o;
    cudaMalloc(&d_q, bytes);
    cudaMalloc(&d_k, bytes);
    cudaMalloc(&d_v, bytes);
    cudaMalloc(&d_o, bytes);
    cudaMemcpy(d_q, q, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_k, k, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_v, v, bytes, cudaMemcpyHostToDevice);

    const float scale = 1.0f / std::sqrt(float(HEAD_DIM));
    const size_t shared = 2 * KV_TILE * HEAD_DIM * sizeof(float);
    dim3 grid((seq + Q_TILE - 1) / Q_TILE, heads);
    flash_kernel<HEAD_DIM><<<grid, Q_TILE, shared>>>(d_q, d_k, d_v, d_o, seq, heads, scale);

    cudaMemcpy(out, d_o, bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_q);
    cudaFree(d_k);
    cudaFree(d_v);
    cudaFree(d_o);
}

int main() {
    const int tokens = 37, heads = 3, size = tokens * heads * HEAD_DIM;
    std::vector<float> q(size), k(size), v(size), out(size);
    for (int i = 0; i < size; i++) {
        q[i] = 4 * noise(1, i) - 2;
        k[i] = 4 * noise(2, i) - 2;
        v[i] = 2 * noise(3, i) - 1;
    }
    attention_gpu(tokens, heads, q.data(), k.data(), v.data(), out.data());
    for (int i = 0; i < size; i++) output("out", i, out[i]);
    return 0;
}
