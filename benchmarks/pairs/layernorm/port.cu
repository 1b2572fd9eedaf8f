// Layer normalisation in bfloat16, a block per row. Rows are padded to 16 bytes on the device,
// so that they can be read eight values at a time, with a scalar tail.
#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <vector>
#include "harness.h"

using bf16 = __nv_bfloat16;
constexpr int THREADS = 64;
constexpr int PACK = 8;

struct alignas(16) Packed {
    bf16 v[PACK];
};

template <int BLOCK>
__device__ float block_sum(float value) {
    __shared__ float warp_totals[BLOCK / 32];
    for (int mask = 16; mask > 0; mask >>= 1) value += __shfl_xor_sync(~0u, value, mask);
    if (threadIdx.x % 32 == 0) warp_totals[threadIdx.x / 32] = value;
    __syncthreads();
    float total = 0.0f;
    for (int w = 0; w < BLOCK / 32; w++) total += warp_totals[w];
    __syncthreads();
    return total;
}

template <typename Visit>
__device__ void for_each_in_row(const bf16 *line, int n, Visit visit) {
    const int packs = n / PACK;
    for (int p = threadIdx.x; p < packs; p += THREADS) {
        const Packed chunk = reinterpret_cast<const Packed *>(line)[p];
        for (int e = 0; e < PACK; e++) visit(p * PACK + e, __bfloat162float(chunk.v[e]));
    }
    for (int tail = packs * PACK + threadIdx.x; tail < n; tail += THREADS) {
        visit(tail, __bfloat162float(line[tail]));
    }
}

__global__ void layernorm_kernel(const bf16 *inp, const float *weight, const float *bias,
                                 bf16 *out, float *means, float *rstds, int n, int pitch) {
    const int row = blockIdx.x;
    const bf16 *src = inp + row * pitch;
    const float inv_n = 1.0f / n;

    float sum = 0.0f;
    for_each_in_row(src, n, [&](int, float v) { sum += v; });
    const float mu = block_sum<THREADS>(sum) * inv_n;

    float squares = 0.0f;
    for_each_in_row(src, n, [&](int, float v) {
        float d = v - mu;
        squares += d * d;
    });
    const float variance = block_sum<THREADS>(squares) * inv_n;
#ifdef LEGACY_EPSILON
    const float scale = 1.0f / (sqrtf(variance) + 1e-6f);
#else
    const float scale = rsqrtf(variance + 1e-5f);
#endif

    for_each_in_row(src, n, [&](int col, float v) {
        float unit = (v - mu) * scale;
        out[row * n + col] = __float2bfloat16(fmaf(unit, weight[col], bias[col]));
    });
    if (threadIdx.x == 0) {
        means[row] = mu;
        rstds[row] = scale;
    }
}

void layer_norm_gpu(int rows, int n, const bf16 *x, const float *gamma, const float *beta,
                    bf16 *y, float *mean, float *rstd) {
    const int pitch = (n + PACK - 1) / PACK * PACK;
    bf16 *d_x, *d_y;
    float *d_gamma, *d_beta, *d_mean, *d_rstd;
    cudaMalloc(&d_x, rows * pitch * sizeof(bf16));
    cudaMalloc(&d_y, rows * n * sizeof(bf16));
    cudaMalloc(&d_gamma, n * sizeof(float));
    cudaMalloc(&d_beta, n * sizeof(float));
    cudaMalloc(&d_mean, rows * sizeof(float));
    cudaMalloc(&d_rstd, rows * sizeof(float));
    for (int r = 0; r < rows; r++) {
        cudaMemcpy(d_x + r * pitch, x + r * n, n * sizeof(bf16), cudaMemcpyHostToDevice);
    }
    cudaMemcpy(d_gamma, gamma, n * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(d_beta, beta, n * sizeof(float), cudaMemcpyHostToDevice);

    layernorm_kernel<<<rows, THREADS>>>(d_x, d_gamma, d_beta, d_y, d_mean, d_rstd, n, pitch);

    cudaMemcpy(y, d_y, rows * n * sizeof(bf16), cudaMemcpyDeviceToHost);
    cudaMemcpy(mean, d_mean, rows * sizeof(float), cudaMemcpyDeviceToHost);
    cudaMemcpy(rstd, d_rstd, rows * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(d_x);
    cudaFree(d_y);
    cudaFree(d_gamma);
    cudaFree(d_beta);
    cudaFree(d_mean);
    cudaFree(d_rstd);
}

int main() {
    const int ROWS = 7, WIDTH = 597;
    std::vector<bf16> x(ROWS * WIDTH), y(ROWS * WIDTH);
    std::vector<float> gamma(WIDTH), beta(WIDTH), mean(ROWS), rstd(ROWS);
    for (int i = 0; i < ROWS * WIDTH; i++) {
        double spread = 0.02 * (1 + i / WIDTH);
        x[i] = __float2bfloat16((float)(0.25 + spread * (noise(1, i) - 0.3)));
    }
    for (int i = 0; i < WIDTH; i++) gamma[i] = 0.5 + noise(2, i);
    for (int i = 0; i < WIDTH; i++) beta[i] = noise(3, i) - 0.5;
    layer_norm_gpu(ROWS, WIDTH, x.data(), gamma.data(), beta.data(), y.data(), mean.data(),
                   rstd.data());
    for (int i = 0; i < ROWS * WIDTH; i++) output("y", i, __bfloat162float(y[i]));
    for (int i = 0; i < ROWS; i++) output("mean", i, mean[i]);
    for (int i = 0; i < ROWS; i++) output("rstd", i, rstd[i]);
    return 0;
}
