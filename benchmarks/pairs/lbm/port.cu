// Lattice Boltzmann D2Q9 with one plane to a direction. Each site pulls its populations and then
// collides, so the first pass only collides and the last only pulls.
#include <utility>
#include <vector>
#include "harness.h"

constexpr int Q = 9;
constexpr int THREADS = 64;

// Direction d moves by (d % 3 - 1, d / 3 - 1), and its opposite is 8 - d.
__constant__ double weight[Q];

__device__ int wrap(int position, int extent) {
    if (position < 0) return position + extent;
    return position >= extent ? position - extent : position;
}

__device__ void relax(double *pop, double omega, double push) {
    double low = pop[0] + pop[1] + pop[2];
    double high = pop[6] + pop[7] + pop[8];
    double density = low + pop[3] + pop[4] + pop[5] + high;
    double inverse = 1.0 / density;
    double vx = (pop[2] + pop[5] + pop[8] - pop[0] - pop[3] - pop[6]) * inverse;
    double vy = (high - low) * inverse;
    double rest = 1.0 - 1.5 * (vx * vx + vy * vy);
    for (int d = 0; d < Q; d++) {
        int ex = d % 3 - 1;
        double along = 3.0 * (ex * vx + (d / 3 - 1) * vy);
        double share = weight[d] * density;
        double target = share * (rest + along * (1.0 + 0.5 * along));
        pop[d] = (1.0 - omega) * pop[d] + omega * target + share * ex * push;
    }
}

__global__ void lattice_kernel(int width, int height, bool pull, bool collide, double omega,
                               double push, const unsigned char *wall, const double *src,
                               double *dst) {
    int sites = width * height;
    int site = blockIdx.x * blockDim.x + threadIdx.x;
    if (site >= sites) return;
    int x = site % width;
    int y = site / width;
    bool fluid = !wall[site];
    double pop[Q];
    for (int d = 0; d < Q; d++) {
        int slot = d * sites + site;
        if (pull && fluid) {
            int from = wrap(y + 1 - d / 3, height) * width + wrap(x + 1 - d % 3, width);
            slot = wall[from] ? (Q - 1 - d) * sites + site : d * sites + from;
        }
        pop[d] = src[slot];
    }
    if (collide && fluid) relax(pop, omega, push);
    for (int d = 0; d < Q; d++) dst[d * sites + site] = pop[d];
}

// Run as a single block.
__global__ void drift_kernel(int sites, const unsigned char *wall, const double *f, double *total) {
    __shared__ double partial[THREADS];
    int t = threadIdx.x;
    double mine = 0.0;
    for (int site = t; site < sites; site += THREADS) {
        if (wall[site]) continue;
        double mass = 0.0;
        double momentum = 0.0;
        for (int d = 0; d < Q; d++) {
            mass += f[d * sites + site];
            momentum += (d % 3 - 1) * f[d * sites + site];
        }
        mine += momentum / mass;
    }
    partial[t] = mine;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) partial[t] += partial[t + half];
    }
    if (t == 0) *total = partial[0];
}

double simulate_gpu(int width, int height, int steps, double tau, double force,
                    const unsigned char *wall, double *planes) {
    int sites = width * height;
    size_t bytes = sizeof(double) * Q * sites;
    const double axis[3] = {1.0 / 6.0, 2.0 / 3.0, 1.0 / 6.0};
    double table[Q];
    for (int d = 0; d < Q; d++) table[d] = axis[d % 3] * axis[d / 3];
    cudaMemcpyToSymbol(weight, table, sizeof(table));
    double *d_src, *d_dst, *d_total;
    unsigned char *d_wall;
    cudaMalloc(&d_src, bytes);
    cudaMalloc(&d_dst, bytes);
    cudaMalloc(&d_total, sizeof(double));
    cudaMalloc(&d_wall, sites);
    cudaMemcpy(d_src, planes, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_wall, wall, sites, cudaMemcpyHostToDevice);

    int blocks = (sites + THREADS - 1) / THREADS;
    double omega = 1.0 / tau;
    for (int pass = 0; pass <= steps; pass++) {
        lattice_kernel<<<blocks, THREADS>>>(width, height, pass > 0, pass < steps, omega,
                                            3.0 * force, d_wall, d_src, d_dst);
        std::swap(d_src, d_dst);
    }
    drift_kernel<<<1, THREADS>>>(sites, d_wall, d_src, d_total);
    double total = 0.0;
    cudaMemcpy(&total, d_total, sizeof(double), cudaMemcpyDeviceToHost);
    cudaMemcpy(planes, d_src, bytes, cudaMemcpyDeviceToHost);
    for (double *p : {d_src, d_dst, d_total}) cudaFree(p);
    cudaFree(d_wall);
    int open_sites = 0;
    for (int site = 0; site < sites; site++) open_sites += !wall[site];
    return total / open_sites;
}

int main() {
    const int nx = 23, ny = 13, sites = nx * ny;
    const int plane_of[Q] = {4, 5, 7, 3, 1, 8, 6, 0, 2};
    std::vector<double> f(Q * sites);
    std::vector<unsigned char> wall(sites);
    for (int n = 0; n < sites; n++) {
        wall[n] = noise(0, n) < 0.08;
        for (int q = 0; q < Q; q++) {
            double w = q == 0 ? 4. / 9 : q < 5 ? 1. / 9 : 1. / 36;
            int d = plane_of[q];
            f[d * sites + n] = w * (0.9 + 0.15 * (d % 3 - 1) + 0.2 * noise(1, Q * n + q));
        }
    }
    double mean = simulate_gpu(nx, ny, 3, 0.8, 1e-3, wall.data(), f.data());
    for (int n = 0; n < Q * sites; n++) output("f", n, f[plane_of[n % Q] * sites + n / Q]);
    output("mean_ux", 0, mean);
}
