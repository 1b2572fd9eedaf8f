// Single-precision saturation adjustment, one thread to a grid point. The same kernel serves water
// and ice, with the constants of the phase in constant memory.
#include <cmath>
#include <vector>
#include "harness.h"

#ifndef NEWTON_STEPS
#ifdef QUICK_PHYSICS
#define NEWTON_STEPS 1
#else
#define NEWTON_STEPS 4
#endif
#endif

constexpr int MAX_LEVELS = 32;
constexpr float FREEZING = 273.15f;
constexpr float MOLAR_RATIO = 0.622f;

struct Phase {
    float growth, offset, heating;
    bool frozen;
};

__constant__ Phase phase;
__constant__ float layer_mass[MAX_LEVELS];

__device__ float saturation(float temp, float pres, float *slope) {
    float inv = 1.0f / (temp - phase.offset);
    float partial = 610.78f * expf(phase.growth * (temp - FREEZING) * inv);
    float inv_dry = 1.0f / (pres - (1.0f - MOLAR_RATIO) * partial);
    float humidity = MOLAR_RATIO * partial * inv_dry;
    *slope = humidity * pres * inv_dry * phase.growth * (FREEZING - phase.offset) * inv * inv;
    return humidity;
}

__global__ void classify_kernel(int points, const float *temp, unsigned char *is_cold) {
    int n = blockIdx.x * blockDim.x + threadIdx.x;
    if (n < points) is_cold[n] = temp[n] < 258.0f;
}

__global__ void adjust_kernel(int width, int height, const unsigned char *is_cold,
                              const float *pressure, float *temp, float *vapour, float *condensate,
                              float *path) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int lev = blockIdx.y * blockDim.y + threadIdx.y;
    if (col >= width || lev >= height) return;
    int n = lev * width + col;
    float held = condensate[n];
    if (bool(is_cold[n]) == phase.frozen) {
        float pres = pressure[n];
        float water = vapour[n] + held;
        float base = temp[n] - phase.heating * held;
        float slope;
        float limit = saturation(base, pres, &slope);
        float warming = 0.0f;
        held = 0.0f;
        if (water > limit) {
            for (int step = 0; step < NEWTON_STEPS; step++) {
                float misfit = phase.heating * (water - limit) - warming;
                warming += misfit / (1.0f + phase.heating * slope);
                limit = saturation(base + warming, pres, &slope);
            }
            held = fmaxf(water - limit, 0.0f);
        }
        temp[n] = base + warming;
        vapour[n] = water - held;
        condensate[n] = held;
    }
    atomicAdd(&path[col], layer_mass[lev] * held);
}

void saturation_adjust_gpu(int width, int height, const float *p, const float *mass, float *t,
                           float *qv, float *qc, float *qi, float *path) {
    int points = width * height;
    size_t bytes = points * sizeof(float);
    float *d_p, *d_t, *d_qv, *d_qc, *d_qi, *d_path;
    unsigned char *d_cold;
    for (float **array : {&d_p, &d_t, &d_qv, &d_qc, &d_qi}) cudaMalloc(array, bytes);
    cudaMalloc(&d_path, width * sizeof(float));
    cudaMalloc(&d_cold, points);
    cudaMemcpy(d_p, p, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_t, t, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_qv, qv, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_qc, qc, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_qi, qi, bytes, cudaMemcpyHostToDevice);
    cudaMemset(d_path, 0, width * sizeof(float));
    cudaMemcpyToSymbol(layer_mass, mass, height * sizeof(float));
    classify_kernel<<<(points + 127) / 128, 128>>>(points, d_t, d_cold);

    dim3 block(16, 4);
    dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
    Phase liquid = {17.269f, 35.86f, 2.501e6f / 1004.64f, false};
    cudaMemcpyToSymbol(phase, &liquid, sizeof(Phase));
    adjust_kernel<<<grid, block>>>(width, height, d_cold, d_p, d_t, d_qv, d_qc, d_path);
    Phase ice = {21.875f, 7.66f, 2.834e6f / 1004.64f, true};
    cudaMemcpyToSymbol(phase, &ice, sizeof(Phase));
    adjust_kernel<<<grid, block>>>(width, height, d_cold, d_p, d_t, d_qv, d_qi, d_path);

    cudaMemcpy(t, d_t, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(qv, d_qv, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(qc, d_qc, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(qi, d_qi, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(path, d_path, width * sizeof(float), cudaMemcpyDeviceToHost);
    for (float *array : {d_p, d_t, d_qv, d_qc, d_qi, d_path}) cudaFree(array);
    cudaFree(d_cold);
}

int main() {
    const int ncol = 35, nlev = 21, n = ncol * nlev;
    std::vector<float> p(n), t(n), qv(n), qc(n), qi(n), mass(nlev), path(ncol);
    for (int k = 0; k < nlev; k++) mass[k] = 420 - 8 * k;
    for (int m = 0; m < n; m++) {
        int k = m / ncol;
        p[m] = 99000 - 3300 * k + 512 * noise(0, m);
        t[m] = 294 - 3 * k + 4 * noise(1, m);
        qv[m] = 0.018 * std::exp(-0.18 * k) * (0.6 + 0.8 * noise(2, m));
        qc[m] = 1.0e-3 * noise(3, m);
        qi[m] = 2.0e-4 * noise(4, m);
    }
    saturation_adjust_gpu(ncol, nlev, p.data(), mass.data(), t.data(), qv.data(), qc.data(),
                          qi.data(), path.data());
    for (int m = 0; m < n; m++) {
        output("t", m, t[m]);
        output("qv", m, qv[m]);
        output("qc", m, qc[m]);
        output("qi", m, qi[m]);
    }
    for (int i = 0; i < ncol; i++) output("path", i, path[i]);
}
