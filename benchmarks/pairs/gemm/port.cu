// SGEMM with shared tiles of A and B. Each thread keeps a 2 x 2 tile of C in registers.
#include <cuda_runtime.h>
#include <vector>
#include "harness.h"

constexpr int BM = 16, BN = 16, BK = 8;
constexpr int TM = 2, TN = 2;
constexpr int THREADS = (BM / TM) * (BN / TN);

__global__ void gemm_kernel(int rows, int cols, int depth, float alpha, const float *A,
                            const float *B, float beta, float *C) {
    __shared__ float As[BK][BM + 1];
    __shared__ float Bs[BK][BN];
    const int tid = threadIdx.y * blockDim.x + threadIdx.x;
    const int row0 = blockIdx.y * BM;
    const int col0 = blockIdx.x * BN;
    float acc[TM][TN] = {};

    for (int k0 = 0; k0 < depth; k0 += BK) {
        for (int e = tid; e < BM * BK; e += THREADS) {
            int r = e / BK;
            int kk = e % BK;
            bool inside = row0 + r < rows && k0 + kk < depth;
            As[kk][r] = inside ? A[(row0 + r) * depth + k0 + kk] : 0.0f;
        }
        for (int e = tid; e < BK * BN; e += THREADS) {
            int kk = e / BN;
            int c = e % BN;
            bool inside = k0 + kk < depth && col0 + c < cols;
            Bs[kk][c] = inside ? B[(k0 + kk) * cols + col0 + c] : 0.0f;
        }
        __syncthreads();

        for (int kk = 0; kk < BK; kk++) {
            float ra[TM], rb[TN];
            for (int u = 0; u < TM; u++) ra[u] = As[kk][threadIdx.y * TM + u];
            for (int v = 0; v < TN; v++) rb[v] = Bs[kk][threadIdx.x * TN + v];
            for (int u = 0; u < TM; u++) {
                for (int v = 0; v < TN; v++) acc[u][v] = fmaf(ra[u], rb[v], acc[u][v]);
            }
        }
        __syncthreads();
    }

    for (int u = 0; u < TM; u++) {
        int row = row0 + threadIdx.y * TM + u;
        for (int v = 0; v < TN; v++) {
            int col = col0 + threadIdx.x * TN + v;
            if (row < rows && col < cols) {
                float *dst = C + row * cols + col;
                float kept = beta * *dst;
                *dst = alpha * acc[u][v] + kept;
            }
        }
    }
}

void sgemm_gpu(int m, int n, int k, float alpha, const float *a, const float *b, float beta,
               float *c) {
    float *dA, *dB, *dC;
    cudaMalloc(&dA, sizeof(float) * m * k);
    cudaMalloc(&dB, sizeof(float) * k * n);
    cudaMalloc(&dC, sizeof(float) * m * n);
    cudaMemcpy(dA, a, sizeof(float) * m * k, cudaMemcpyHostToDevice);
    cudaMemcpy(dB, b, sizeof(float) * k * n, cudaMemcpyHostToDevice);
    cudaMemcpy(dC, c, sizeof(float) * m * n, cudaMemcpyHostToDevice);

    dim3 block(BN / TN, BM / TM);
    dim3 grid((n + BN - 1) / BN, (m + BM - 1) / BM);
    gemm_kernel<<<grid, block>>>(m, n, k, alpha, dA, dB, beta, dC);

    cudaMemcpy(c, dC, sizeof(float) * m * n, cudaMemcpyDeviceToHost);
    cudaFree(dA);
    cudaFree(dB);
    cudaFree(dC);
}

int main() {
    const int M = 37, N = 21, K = 19;
    std::vector<float> a(M * K), b(K * N), c(M * N);
    for (int i = 0; i < M * K; i++) a[i] = 2 * noise(1, i) - 1;
    for (int i = 0; i < K * N; i++) b[i] = 2 * noise(2, i) - 1;
    for (int i = 0; i < M * N; i++) c[i] = 4 * noise(3, i) - 2;
    sgemm_gpu(M, N, K, 1.3f, a.data(), b.data(), -0.7f, c.data());
    for (int i = 0; i < M * N; i++) output("c", i, c[i]);
    return 0;
}
