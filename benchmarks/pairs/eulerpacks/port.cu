// The 1D Euler equations with a branch-free HLL flux. Each thread works on a pack of four faces or
// cells, and each conserved variable has a row of its own.
#include <algorithm>
#include <cmath>
#include <vector>
#include "harness.h"
#include "pack.h"

#define GAMMA 1.4
#define GAMMA_LESS_ONE (GAMMA - 1.0)

constexpr int THREADS = 32;

struct Side {
    Pack conserved[3], flux[3], slow, fast;
};

__device__ Side load_side(const double *state, int first, int cells) {
    Side side;
    for (int v = 0; v < 3; v++) side.conserved[v] = load_clamped(state + v * cells, first, cells);
    Pack volume = 1.0 / side.conserved[0];
    Pack velocity = side.conserved[1] * volume;
    Pack ram = side.conserved[1] * velocity;
    Pack pressure = GAMMA_LESS_ONE * (side.conserved[2] - 0.5 * ram);
    Pack sound = root(GAMMA * pressure * volume);
    side.flux[0] = side.conserved[1];
    side.flux[1] = ram + pressure;
    side.flux[2] = velocity * (side.conserved[2] + pressure);
    side.slow = velocity - sound;
    side.fast = velocity + sound;
    return side;
}

// Face f lies between cells f - 1 and f.
__global__ void riemann_kernel(int cells, const double *state, double *fluxes, double *block_peak) {
    __shared__ double peak[THREADS];
    int faces = cells + 1;
    int first = (blockIdx.x * THREADS + threadIdx.x) * LANES;
    peak[threadIdx.x] = 0.0;
    if (first < faces) {
        Side left = load_side(state, first - 1, cells);
        Side right = load_side(state, first, cells);
        Pack leftward = lesser(lesser(left.slow, right.slow), 0.0);
        Pack rightward = greater(greater(left.fast, right.fast), 0.0);
        Pack spread = 1.0 / (rightward - leftward);
        for (int v = 0; v < 3; v++) {
            Pack jump = right.conserved[v] - left.conserved[v];
            Pack blend = rightward * left.flux[v] - leftward * right.flux[v];
            blend = blend + leftward * rightward * jump;
            store_masked(fluxes + v * faces, first, faces, blend * spread);
        }
        Pack signal = greater(rightward, 0.0 - leftward);
        double fastest = signal.lane[0];
        for (int s = 1; s < LANES; s++) fastest = fmax(fastest, signal.lane[s]);
        peak[threadIdx.x] = fastest;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        double best = 0.0;
        for (int t = 0; t < THREADS; t++) best = best > peak[t] ? best : peak[t];
        block_peak[blockIdx.x] = best;
    }
}

__global__ void update_kernel(int cells, double ratio, const double *fluxes, double *state) {
    int first = (blockIdx.x * THREADS + threadIdx.x) * LANES;
    if (first >= cells) return;
    double *row = state + blockIdx.y * cells;
    const double *through = fluxes + blockIdx.y * (cells + 1);
    Pack entering = load_clamped(through, first, cells + 1);
    Pack leaving = load_clamped(through, first + 1, cells + 1);
    Pack updated = load_clamped(row, first, cells) + ratio * (entering - leaving);
    store_masked(row, first, cells, updated);
}

double evolve_gpu(int cells, int steps, double cfl, double dx, double *state) {
    int packs = (cells + 1 + LANES - 1) / LANES;
    int blocks = (packs + THREADS - 1) / THREADS;
    size_t bytes = 3 * cells * sizeof(double);
    double *d_state, *d_fluxes, *d_peaks;
    cudaMalloc(&d_state, bytes);
    cudaMalloc(&d_fluxes, 3 * (cells + 1) * sizeof(double));
    cudaMalloc(&d_peaks, blocks * sizeof(double));
    cudaMemcpy(d_state, state, bytes, cudaMemcpyHostToDevice);
    std::vector<double> peaks(blocks);
    double elapsed = 0.0;
    for (int n = 0; n < steps; n++) {
        riemann_kernel<<<blocks, THREADS>>>(cells, d_state, d_fluxes, d_peaks);
        cudaMemcpy(peaks.data(), d_peaks, blocks * sizeof(double), cudaMemcpyDeviceToHost);
        double ratio = cfl / *std::max_element(peaks.begin(), peaks.end());
        update_kernel<<<dim3(blocks, 3), THREADS>>>(cells, ratio, d_fluxes, d_state);
        elapsed += ratio * dx;
    }
    cudaMemcpy(state, d_state, bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_state);
    cudaFree(d_fluxes);
    cudaFree(d_peaks);
    return elapsed;
}

int main() {
    const int n = 149;
    std::vector<double> state(3 * n);
    for (int i = 0; i < n; i++) {
        double rho = (i < 70 ? 1.0 : 0.25) + 0.1 * noise(0, i);
        double vel = 1.9 * std::sin(0.05 * i) + 0.2 * noise(1, i);
        double p = (i < 70 ? 1.0 : 0.2) + 0.1 * noise(2, i);
        state[i] = rho;
        state[n + i] = rho * vel;
        state[2 * n + i] = p / (1.4 - 1) + 0.5 * rho * (vel * vel);
    }
    double time = evolve_gpu(n, 3, 0.8, 0.01, state.data());
    for (int i = 0; i < n; i++) {
        output("density", i, state[i]);
        output("momentum", i, state[n + i]);
        output("energy", i, state[2 * n + i]);
    }
    output("time", 0, time);
}
