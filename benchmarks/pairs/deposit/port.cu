// Cloud-in-cell charge deposition: a thread per particle adds to four periodic cells with
// atomics, and a second kernel turns charge into density less its mean.
#include <cuda_runtime.h>
#include <vector>
#include "harness.h"

struct Mesh {
    int nx, ny;
    double inv_dx, inv_dy;
    double mean_density;
};

__constant__ Mesh mesh;

__device__ int wrap(int cell, int cells) {
    return (cell % cells + cells) % cells;
}

__device__ int locate(double coord, double inv_h, double weight[2]) {
    double s = coord * inv_h - 0.5;
    int lower = (int)floor(s);
    weight[1] = s - lower;
    weight[0] = 1.0 - weight[1];
    return lower;
}

__global__ void scatter_kernel(int count, const double2 *pos, const double *charge, double *grid,
                               double *net_charge) {
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= count) return;
    double wx[2], wy[2];
    const double2 r = pos[p];
    const int cx = locate(r.x, mesh.inv_dx, wx);
    const int cy = locate(r.y, mesh.inv_dy, wy);
    for (int b = 0; b < 2; b++) {
        int row = wrap(cy + b, mesh.ny);
        double strip = charge[p] * wy[b];
        for (int a = 0; a < 2; a++) {
            int node = row * mesh.nx + wrap(cx + a, mesh.nx);
            atomicAdd(&grid[node], strip * wx[a]);
        }
    }
    atomicAdd(net_charge, charge[p]);
}

__global__ void density_kernel(double *grid) {
    int ix = blockIdx.x * blockDim.x + threadIdx.x;
    int iy = blockIdx.y * blockDim.y + threadIdx.y;
    if (ix < mesh.nx && iy < mesh.ny) {
        double inv_area = mesh.inv_dx * mesh.inv_dy;
        double density = grid[iy * mesh.nx + ix] * inv_area;
        grid[iy * mesh.nx + ix] = density - mesh.mean_density;
    }
}

void charge_density_gpu(int count, int nx, int ny, double width, double height, const double *x,
                        const double *y, const double *q, double *rho) {
    std::vector<double2> packed(count);
    for (int n = 0; n < count; n++) packed[n] = make_double2(x[n], y[n]);
    Mesh host_mesh = {nx, ny, nx / width, ny / height, 0.0};
    const size_t grid_bytes = sizeof(double) * nx * ny;

    double2 *d_pos;
    double *d_q, *d_grid, *d_net;
    cudaMalloc(&d_pos, count * sizeof(double2));
    cudaMalloc(&d_q, count * sizeof(double));
    cudaMalloc(&d_grid, grid_bytes);
    cudaMalloc(&d_net, sizeof(double));
    cudaMemcpy(d_pos, packed.data(), count * sizeof(double2), cudaMemcpyHostToDevice);
    cudaMemcpy(d_q, q, count * sizeof(double), cudaMemcpyHostToDevice);
    cudaMemset(d_grid, 0, grid_bytes);
    cudaMemset(d_net, 0, sizeof(double));
    cudaMemcpyToSymbol(mesh, &host_mesh, sizeof(Mesh));
    scatter_kernel<<<(count + 127) / 128, 128>>>(count, d_pos, d_q, d_grid, d_net);

    double net = 0.0;
    cudaMemcpy(&net, d_net, sizeof(double), cudaMemcpyDeviceToHost);
    host_mesh.mean_density = net / (width * height);
    cudaMemcpyToSymbol(mesh, &host_mesh, sizeof(Mesh));
    dim3 tile(8, 8);
    dim3 tiles((nx + 7) / 8, (ny + 7) / 8);
    density_kernel<<<tiles, tile>>>(d_grid);

    cudaMemcpy(rho, d_grid, grid_bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_pos);
    cudaFree(d_q);
    cudaFree(d_grid);
    cudaFree(d_net);
}

int main() {
    const int np = 700, nx = 19, ny = 13;
    const double lx = 2.5, ly = 1.5;
    std::vector<double> x(np), y(np), q(np), rho(nx * ny);
    for (int i = 0; i < np; i++) {
        x[i] = lx * noise(1, i) / 1.001;
        y[i] = ly * noise(2, i) / 1.001;
        q[i] = 0.5 + noise(3, i);
    }
    charge_density_gpu(np, nx, ny, lx, ly, x.data(), y.data(), q.data(), rho.data());
    for (int i = 0; i < nx * ny; i++) output("rho", i, rho[i]);
    return 0;
}
