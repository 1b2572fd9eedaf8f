// Implicit vertical diffusion on a flat (level, cell) array: one kernel for the conductances, and
// one thread to a column for the Thomas algorithm.
#include <cmath>
#include <vector>
#include "harness.h"

#define AT(level, cell) ((level) * ncells + (cell))

constexpr int BLOCK = 32;
constexpr double BUOYANCY = 9.81 / 300.0;
constexpr double MIXING_LENGTH = 30.0;

__device__ double stability(double richardson) {
    if (richardson <= 0.0) return sqrt(1.0 - 16.0 * richardson);
    double damping = 1.0 / (1.0 + 5.0 * richardson);
    return damping * damping;
}

// Face f lies above level f. Faces 0 and nlev are closed.
__global__ void conductance_kernel(int ncells, int nlev, const double *depth, const double *shear,
                                   const double *field, double *conductance) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    int face = blockIdx.y;
    if (cell >= ncells) return;
    double value = 0.0;
    if (face > 0 && face < nlev) {
        double inv_gap = 2.0 / (depth[face - 1] + depth[face]);
        double s = shear[AT(face, cell)];
        double lapse = (field[AT(face - 1, cell)] - field[AT(face, cell)]) * inv_gap;
        double eddy = MIXING_LENGTH * MIXING_LENGTH * s * stability(BUOYANCY * lapse / (s * s));
        value = fmax(eddy, 0.1) * inv_gap;
    }
    conductance[AT(face, cell)] = value;
}

__global__ void thomas_kernel(int ncells, int nlev, double dt, const double *depth,
                              const double *conductance, const double *surface, double *ratio,
                              double *field) {
    extern __shared__ double weight[];
    for (int n = threadIdx.x; n < nlev; n += BLOCK) weight[n] = dt / depth[n];
    __syncthreads();
    int cell = blockIdx.x * BLOCK + threadIdx.x;
    if (cell >= ncells) return;

    double last_ratio = 0.0;
    double partial = 0.0;
    for (int k = 0; k < nlev; k++) {
        double above = weight[k] * conductance[AT(k, cell)];
        double below = weight[k] * conductance[AT(k + 1, cell)];
        double load = field[AT(k, cell)];
        if (k == nlev - 1) load += weight[k] * surface[cell];
        double pivot = 1.0 / (1.0 + below + above * (1.0 - last_ratio));
        last_ratio = below * pivot;
        partial = (load + above * partial) * pivot;
        ratio[AT(k, cell)] = last_ratio;
        field[AT(k, cell)] = partial;
    }
    double solution = partial;
    for (int k = nlev - 2; k >= 0; k--) {
        solution = field[AT(k, cell)] + ratio[AT(k, cell)] * solution;
        field[AT(k, cell)] = solution;
    }
}

void run_diffusion_gpu(int ncells, int nlev, int steps, int start, int dt, const double *depth,
                       const double *shear, const double *peak, double *field) {
    size_t row = ncells * sizeof(double);
    double *d_depth, *d_shear, *d_field, *d_faces, *d_ratio, *d_surface;
    cudaMalloc(&d_depth, nlev * sizeof(double));
    cudaMalloc(&d_shear, nlev * row);
    cudaMalloc(&d_field, nlev * row);
    cudaMalloc(&d_faces, (nlev + 1) * row);
    cudaMalloc(&d_ratio, nlev * row);
    cudaMalloc(&d_surface, row);
    cudaMemcpy(d_depth, depth, nlev * sizeof(double), cudaMemcpyHostToDevice);
    cudaMemcpy(d_shear, shear, nlev * row, cudaMemcpyHostToDevice);
    cudaMemcpy(d_field, field, nlev * row, cudaMemcpyHostToDevice);

    std::vector<double> surface(ncells);
    int blocks = (ncells + BLOCK - 1) / BLOCK;
    for (int n = 0; n < steps; n++) {
        int second_of_day = (start + n * dt) % 86400;
        double day_fraction = second_of_day / 86400.0;
        double elevation = -std::cos(2.0 * M_PI * day_fraction);
        for (int c = 0; c < ncells; c++) surface[c] = peak[c] * elevation;
        cudaMemcpy(d_surface, surface.data(), row, cudaMemcpyHostToDevice);
        conductance_kernel<<<dim3(blocks, nlev + 1), BLOCK>>>(ncells, nlev, d_depth, d_shear,
                                                              d_field, d_faces);
        thomas_kernel<<<blocks, BLOCK, nlev * sizeof(double)>>>(ncells, nlev, dt, d_depth, d_faces,
                                                                d_surface, d_ratio, d_field);
    }
    cudaMemcpy(field, d_field, nlev * row, cudaMemcpyDeviceToHost);
    for (double *p : {d_depth, d_shear, d_field, d_faces, d_ratio, d_surface}) cudaFree(p);
}

int main() {
    const int ncells = 43, nlev = 19, nproma = 12;
    auto blocked = [=](int k, int c) { return (c / nproma * nlev + k) * nproma + c % nproma; };
    std::vector<double> depth(nlev), peak(ncells), shear(nlev * ncells), theta(nlev * ncells);
    for (int c = 0; c < ncells; c++) peak[c] = 0.05 + 0.2 * noise(0, c);
    for (int k = 0; k < nlev; k++) {
        depth[k] = 40 + 12.0 * (nlev - 1 - k);
        for (int c = 0; c < ncells; c++) {
            theta[AT(k, c)] = 290 + 0.5 * (nlev - 1 - k) + 1.2 * noise(1, blocked(k, c));
            shear[AT(k, c)] = 0.005 + 0.03 * noise(2, blocked(k, c));
        }
    }
    run_diffusion_gpu(ncells, nlev, 4, 31500, 900, depth.data(), shear.data(), peak.data(),
                      theta.data());
    for (int first = 0; first < ncells; first += nproma) {
        for (int k = 0; k < nlev; k++) {
            for (int c = first; c < first + nproma && c < ncells; c++) {
                output("theta", blocked(k, c), theta[AT(k, c)]);
            }
        }
    }
}
