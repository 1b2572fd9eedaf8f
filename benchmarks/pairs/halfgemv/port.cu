// A dense layer with half-precision weights and activations: a warp per output, half2 loads,
// and sums in single precision. Rows are padded to an even length on the device.
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <vector>
#include "harness.h"

#define WARP 32
#define ROWS_PER_BLOCK 4
#define MAX_PAIRS 128
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define ROW_START(row, pairs) ((row) * (pairs))

__device__ float warp_sum(float value) {
    for (int delta = WARP / 2; delta > 0; delta >>= 1) {
        value += __shfl_down_sync(0xffffffffu, value, delta);
    }
    return value;
}

__global__ void gemv_kernel(const __half2 *weights, const __half *acts, const float *scale,
                            const float *bias, float *result, int n_out, int n_in) {
    __shared__ float staged[2 * MAX_PAIRS];
    const int lane = threadIdx.x % WARP;
    const int warp = threadIdx.x / WARP;
    const int first = blockIdx.x * ROWS_PER_BLOCK;
    const int token = blockIdx.y;
    const int pairs = CEIL_DIV(n_in, 2);

    for (int c = threadIdx.x; c < n_in; c += blockDim.x) {
        staged[c] = __half2float(acts[token * n_in + c]);
    }
    if (threadIdx.x == 0 && n_in % 2 != 0) staged[n_in] = 0.0f;
    __syncthreads();

    const int row = first + warp;
    if (row >= n_out) return;
    const __half2 *line = weights + ROW_START(first + warp, pairs);
    float partial = 0.0f;
    for (int p = lane; p < pairs; p += WARP) {
        float2 w = __half22float2(line[p]);
        partial += w.x * staged[2 * p];
        partial += w.y * staged[2 * p + 1];
    }
    float total = warp_sum(partial);
    if (lane == 0) {
        total *= scale[row];
        result[token * n_out + row] = total + bias[row];
    }
}

void dense_gpu(int tokens, int n_out, int n_in, const __half *w, const __half *x,
               const float *scale, const float *bias, float *y) {
    const int pitch = 2 * CEIL_DIV(n_in, 2);
    std::vector<__half> padded(n_out * pitch, __float2half(0.0f));
    for (int r = 0; r < n_out; r++) {
        for (int c = 0; c < n_in; c++) padded[r * pitch + c] = w[r * n_in + c];
    }

    __half2 *d_w;
    __half *d_x;
    float *d_scale, *d_bias, *d_y;
    cudaMalloc(&d_w, n_out * pitch * sizeof(__half));
    cudaMalloc(&d_x, tokens * n_in * sizeof(__half));
    cudaMalloc(&d_scale, n_out * sizeof(float));
    cudaMalloc(&d_bias, n_out * sizeof(float));
    cudaMalloc(&d_y, tokens * n_out * sizeof(float));
    cudaMemcpy(d_w, padded.data(), n_out * pitch * sizeof(__half), cudaMemcpyHostToDevice);
    cudaMemcpy(d_x, x, tokens * n_in * sizeof(__half), cudaMemcpyHostToDevice);
    cudaMemcpy(d_scale, scale, n_out * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(d_bias, bias, n_out * sizeof(float), cudaMemcpyHostToDevice);

    dim3 grid(CEIL_DIV(n_out, ROWS_PER_BLOCK), tokens);
    gemv_kernel<<<grid, ROWS_PER_BLOCK * WARP>>>(d_w, d_x, d_scale, d_bias, d_y, n_out, n_in);

    cudaMemcpy(y, d_y, tokens * n_out * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(d_w);
    cudaFree(d_x);
    cudaFree(d_scale);
    cudaFree(d_bias);
    cudaFree(d_y);
}

int main() {
    const int batch = 3, outputs = 26, inputs = 151;
    std::vector<__half> w(outputs * inputs), x(batch * inputs);
    std::vector<float> scale(outputs), bias(outputs), y(batch * outputs);
    for (int i = 0; i < outputs * inputs; i++) w[i] = __float2half(float(noise(1, i) - 0.5));
    for (int i = 0; i < batch * inputs; i++) x[i] = __float2half(float(4 * noise(2, i) - 2));
    for (int i = 0; i < outputs; i++) scale[i] = 0.5 + noise(3, i);
    for (int i = 0; i < outputs; i++) bias[i] = noise(4, i) - 0.5;
    dense_gpu(batch, outputs, inputs, w.data(), x.data(), scale.data(), bias.data(), y.data());
    for (int i = 0; i < batch * outputs; i++) output("y", i, y[i]);
    return 0;
}
