// A 3 x 3 convolution with bias and ReLU in NHWC, between two tiled transpositions. A launch
// makes a group of output channels, whose weights are in constant memory.
#include <cuda_runtime.h>
#include <vector>
#include "harness.h"

constexpr int IN_CH = 3, OUT_CH = 6, GROUP = 3;
constexpr int TAPS = 9;
constexpr int TILE = 8;

__constant__ float c_weights[TAPS * IN_CH * GROUP];
__constant__ float c_bias[OUT_CH];

__global__ void transpose_kernel(const float *src, float *dst, int rows, int cols) {
    __shared__ float tile[TILE][TILE + 1];
    const int image = blockIdx.z * rows * cols;
    int r = blockIdx.y * TILE + threadIdx.y;
    int c = blockIdx.x * TILE + threadIdx.x;
    if (r < rows && c < cols) tile[threadIdx.y][threadIdx.x] = src[image + r * cols + c];
    __syncthreads();
    r = blockIdx.y * TILE + threadIdx.x;
    c = blockIdx.x * TILE + threadIdx.y;
    if (r < rows && c < cols) dst[image + c * rows + r] = tile[threadIdx.x][threadIdx.y];
}

__device__ float activate(float z) {
#ifdef QUANTISED_MODEL
    return fminf(fmaxf(z, 0.0f), 6.0f);
#else
    return fmaxf(z, 0.0f);
#endif
}

__global__ void conv_kernel(const float *in, float *out, int h, int w, int first_channel) {
    const int px = blockIdx.x * blockDim.x + threadIdx.x;
    const int py = blockIdx.y * blockDim.y + threadIdx.y;
    const int img = blockIdx.z;
    if (px >= w || py >= h) return;

    float acc[GROUP];
    for (int g = 0; g < GROUP; g++) acc[g] = 0.0f;
    for (int tap = 0; tap < TAPS; tap++) {
        const int sy = py + tap / 3 - 1;
        const int sx = px + tap % 3 - 1;
        if (sy < 0 || sy >= h || sx < 0 || sx >= w) continue;
        const float *pixel = in + ((img * h + sy) * w + sx) * IN_CH;
        for (int ic = 0; ic < IN_CH; ic++) {
            const float value = pixel[ic];
            const float *row = c_weights + (tap * IN_CH + ic) * GROUP;
            for (int g = 0; g < GROUP; g++) acc[g] += value * row[g];
        }
    }
    for (int g = 0; g < GROUP; g++) {
        const int oc = first_channel + g;
        out[((img * h + py) * w + px) * OUT_CH + oc] = activate(acc[g] + c_bias[oc]);
    }
}

static void transpose(const float *src, float *dst, int batch, int rows, int cols) {
    dim3 tiles((cols + TILE - 1) / TILE, (rows + TILE - 1) / TILE, batch);
    transpose_kernel<<<tiles, dim3(TILE, TILE)>>>(src, dst, rows, cols);
}

void conv_relu_gpu(int batch, int h, int w, const float *image, const float *filter,
                   const float *bias, float *feature) {
    const size_t in_bytes = sizeof(float) * batch * h * w * IN_CH;
    const size_t out_bytes = sizeof(float) * batch * h * w * OUT_CH;
    float *d_in_nchw, *d_in_nhwc, *d_out_nhwc, *d_out_nchw;
    cudaMalloc(&d_in_nchw, in_bytes);
    cudaMalloc(&d_in_nhwc, in_bytes);
    cudaMalloc(&d_out_nhwc, out_bytes);
    cudaMalloc(&d_out_nchw, out_bytes);
    cudaMemcpy(d_in_nchw, image, in_bytes, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(c_bias, bias, OUT_CH * sizeof(float));
    transpose(d_in_nchw, d_in_nhwc, batch, IN_CH, h * w);

    float hwio[TAPS * IN_CH * GROUP] = {};
    dim3 block(8, 4);
    dim3 grid((w + block.x - 1) / block.x, (h + block.y - 1) / block.y, batch);
    for (int first = 0; first < OUT_CH; first += GROUP) {
        for (int e = 0; e < TAPS * IN_CH * GROUP; e++) {
            const int to = first + e % GROUP;
            const int from = e / GROUP % IN_CH;
            hwio[e] = filter[(to * IN_CH + from) * TAPS + e / (GROUP * IN_CH)];
        }
        cudaMemcpyToSymbol(c_weights, hwio, sizeof(hwio));
        conv_kernel<<<grid, block>>>(d_in_nhwc, d_out_nhwc, h, w, first);
    }

    transpose(d_out_nhwc, d_out_nchw, batch, h * w, OUT_CH);
    cudaMemcpy(feature, d_out_nchw, out_bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_in_nchw);
    cudaFree(d_in_nhwc);
    cudaFree(d_out_nhwc);
    cudaFree(d_out_nchw);
}

int main() {
    const int batch = 2, height = 9, width = 11, pixels = batch * height * width;
    std::vector<float> image(pixels * IN_CH), filter(OUT_CH * IN_CH * TAPS), bias(OUT_CH);
    std::vector<float> feature(pixels * OUT_CH);
    for (int i = 0; i < pixels * IN_CH; i++) image[i] = 8 * noise(1, i) - 4;
    for (int i = 0; i < OUT_CH * IN_CH * TAPS; i++) filter[i] = noise(2, i) - 0.5;
    for (int i = 0; i < OUT_CH; i++) bias[i] = noise(3, i) - 0.25;
    conv_relu_gpu(batch, height, width, image.data(), filter.data(), bias.data(), feature.data());
    for (int i = 0; i < pixels * OUT_CH; i++) output("feature", i, feature[i]);
    return 0;
}
