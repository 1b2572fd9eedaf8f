// Power iterations with a tile of eight threads per matrix row. The product kernel also gathers
// the squared norm, and the vectors take turns as input and output.
#include <cooperative_groups.h>
#include <cuda_runtime.h>
#include <cmath>
#include <utility>
#include <vector>
#include "harness.h"
#include "matrix.h"

namespace cg = cooperative_groups;

#define LANES 8
#define BLOCK 64
#define SQUARE(v) ((v) * (v))

using column_t = short;

__global__ void spmv_kernel(int rows, const int *row_ptr, const column_t *cols, const double *vals,
                            double sigma, const double *in, double *out, double *norm2) {
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<LANES> tile = cg::tiled_partition<LANES>(block);
    const int row = (blockIdx.x * BLOCK + threadIdx.x) / LANES;
    if (row >= rows) return;

    const int first = row_ptr[row];
    const int last = row_ptr[row + 1];
    double dot = 0.0;
    for (int nz = first + tile.thread_rank(); nz < last; nz += LANES) {
        dot += vals[nz] * in[cols[nz]];
    }
    for (int gap = LANES / 2; gap > 0; gap /= 2) dot += tile.shfl_down(dot, gap);

    if (tile.thread_rank() == 0) {
        const double diagonal = sigma * in[row];
        out[row] = dot + diagonal;
        atomicAdd(norm2, SQUARE(dot + diagonal));
    }
}

__global__ void scale_kernel(int count, double factor, double *vec) {
    const int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < count) vec[e] *= factor;
}

template <typename T>
T *upload(const T *host, size_t count) {
    T *device;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

void power_method_gpu(const Csr &a, double sigma, int steps, double *x, double *growth) {
    const int n = a.n;
    const size_t nnz = a.value.size();
    std::vector<column_t> narrow(nnz);
    for (size_t e = 0; e < nnz; e++) narrow[e] = static_cast<column_t>(a.column[e]);
    int *d_ptr = upload(a.start.data(), n + 1);
    column_t *d_cols = upload(narrow.data(), nnz);
    double *d_vals = upload(a.value.data(), nnz);
    double *d_cur = upload(x, n);
    double *d_next, *d_norm2;
    cudaMalloc(&d_next, n * sizeof(double));
    cudaMalloc(&d_norm2, sizeof(double));

    const int row_blocks = (n * LANES + BLOCK - 1) / BLOCK;
    const int vec_blocks = (n + BLOCK - 1) / BLOCK;
    for (int step = 0; step < steps; step++) {
        cudaMemset(d_norm2, 0, sizeof(double));
        spmv_kernel<<<row_blocks, BLOCK>>>(n, d_ptr, d_cols, d_vals, sigma, d_cur, d_next, d_norm2);
        double squared;
        cudaMemcpy(&squared, d_norm2, sizeof(double), cudaMemcpyDeviceToHost);
        const double length = std::sqrt(squared);
        scale_kernel<<<vec_blocks, BLOCK>>>(n, 1.0 / length, d_next);
        std::swap(d_cur, d_next);
        growth[step] = length;
    }

    cudaMemcpy(x, d_cur, n * sizeof(double), cudaMemcpyDeviceToHost);
    cudaFree(d_ptr);
    cudaFree(d_cols);
    cudaFree(d_vals);
    cudaFree(d_cur);
    cudaFree(d_next);
    cudaFree(d_norm2);
}

int main() {
    const int n = 141, iterations = 4;
    Csr a = make_matrix(n);
    std::vector<double> x(n), growth(iterations);
    for (int i = 0; i < n; i++) x[i] = 0.1 + noise(5, i);
    power_method_gpu(a, 0.3, iterations, x.data(), growth.data());
    for (int i = 0; i < n; i++) output("x", i, x[i]);
    for (int i = 0; i < iterations; i++) output("growth", i, growth[i]);
    return 0;
}
