// Red-black over-relaxation with each colour packed in an array of its own: point (x, y) has
// colour (x + y) % 2, and is element x / 2 of row y.
#include <cmath>
#include <vector>
#include "harness.h"

constexpr int THREADS = 64;
constexpr int WARP = 32;

struct Mesh {
    int nx, ny, half;
    double ax, ay;
};

__device__ bool is_interior(Mesh mesh, int colour, int slot) {
    int y = slot / mesh.half;
    int x = 2 * (slot % mesh.half) + ((y + colour) & 1);
    return x > 0 && x < mesh.nx - 1 && y > 0 && y < mesh.ny - 1;
}

__device__ double defect(Mesh mesh, int colour, int slot, const double *own, const double *other,
                         const double *load) {
    int shift = (slot / mesh.half + colour) & 1;
    double horizontal = other[slot + shift - 1] + other[slot + shift];
    double vertical = other[slot - mesh.half] + other[slot + mesh.half];
    double twice = 2.0 * own[slot];
    return load[slot] + mesh.ax * (horizontal - twice) + mesh.ay * (vertical - twice);
}

__global__ void relax_kernel(Mesh mesh, int colour, double gain, double *own, const double *other,
                             const double *load) {
    int slot = blockIdx.x * blockDim.x + threadIdx.x;
    if (!is_interior(mesh, colour, slot)) return;
    own[slot] += gain * defect(mesh, colour, slot, own, other, load);
}

__global__ void residual_kernel(Mesh mesh, const double *red, const double *black,
                                const double *red_load, const double *black_load, double *total) {
    extern __shared__ double squares[];
    int t = threadIdx.x;
    int slot = blockIdx.x * blockDim.x + t;
    squares[t] = 0.0;
    if (is_interior(mesh, 0, slot)) {
        double r = defect(mesh, 0, slot, red, black, red_load);
        squares[t] += r * r;
    }
    if (is_interior(mesh, 1, slot)) {
        double b = defect(mesh, 1, slot, black, red, black_load);
        squares[t] += b * b;
    }
    __syncthreads();
    if (t < WARP) {
        for (int reach = THREADS / 2; reach > 0; reach >>= 1) {
            if (t < reach) squares[t] += squares[t + reach];
            __syncwarp();
        }
    }
    if (t == 0) atomicAdd(total, squares[0]);
}

static double measure(Mesh mesh, int blocks, double *const *u, double *const *f, double *d_total) {
    cudaMemset(d_total, 0, sizeof(double));
    size_t shared = THREADS * sizeof(double);
    residual_kernel<<<blocks, THREADS, shared>>>(mesh, u[0], u[1], f[0], f[1], d_total);
    double total = 0.0;
    cudaMemcpy(&total, d_total, sizeof(double), cudaMemcpyDeviceToHost);
    return std::sqrt(total / ((mesh.nx - 2) * (mesh.ny - 2)));
}

int solve_gpu(int nx, int ny, double *field, const double *source, double dx, double dy,
              double omega, double reduction, int limit, double *norm) {
    Mesh mesh = {nx, ny, (nx + 1) / 2, 1.0 / (dx * dx), 1.0 / (dy * dy)};
    int slots = mesh.half * ny;
    size_t bytes = slots * sizeof(double);
    std::vector<double> packed(2 * slots), packed_source(2 * slots);
    for (int y = 0; y < ny; y++) {
        for (int x = 0; x < nx; x++) {
            int to = ((x + y) & 1) * slots + y * mesh.half + x / 2;
            packed[to] = field[y * nx + x];
            packed_source[to] = source[y * nx + x];
        }
    }
    double *d_u[2], *d_f[2], *d_total;
    cudaMalloc(&d_total, sizeof(double));
    for (int c = 0; c < 2; c++) {
        cudaMalloc(&d_u[c], bytes);
        cudaMalloc(&d_f[c], bytes);
        cudaMemcpy(d_u[c], &packed[c * slots], bytes, cudaMemcpyHostToDevice);
        cudaMemcpy(d_f[c], &packed_source[c * slots], bytes, cudaMemcpyHostToDevice);
    }

    int blocks = (slots + THREADS - 1) / THREADS;
    double gain = 0.5 * omega / (mesh.ax + mesh.ay);
    double initial = measure(mesh, blocks, d_u, d_f, d_total);
    int done = 0;
    while (done < limit) {
        relax_kernel<<<blocks, THREADS>>>(mesh, 0, gain, d_u[0], d_u[1], d_f[0]);
        relax_kernel<<<blocks, THREADS>>>(mesh, 1, gain, d_u[1], d_u[0], d_f[1]);
        done++;
        *norm = measure(mesh, blocks, d_u, d_f, d_total);
        if (*norm <= reduction * initial) break;
    }

    cudaMemcpy(&packed[0], d_u[0], bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(&packed[slots], d_u[1], bytes, cudaMemcpyDeviceToHost);
    for (int y = 1; y < ny - 1; y++) {
        for (int x = 1; x < nx - 1; x++) {
            field[y * nx + x] = packed[((x + y) & 1) * slots + y * mesh.half + x / 2];
        }
    }
    for (double *p : {d_u[0], d_u[1], d_f[0], d_f[1], d_total}) cudaFree(p);
    return done;
}

int main() {
    const int nx = 27, ny = 15;
    std::vector<double> u(nx * ny), f(nx * ny);
    for (int m = 0; m < nx * ny; m++) {
        u[m] = noise(0, m);
        f[m] = 40 * noise(1, m) - 20;
    }
    double norm = 0.0;
    int sweeps = solve_gpu(nx, ny, u.data(), f.data(), 0.1, 0.125, 1.3, 0.03, 10, &norm);
    for (int m = 0; m < nx * ny; m++) output("u", m, u[m]);
    output("norm", 0, norm);
    output("sweeps", 0, sweeps);
}
