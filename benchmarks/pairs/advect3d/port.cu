// 3D tracer transport. A block marches up in z with its column's values in registers and the
// current plane in shared memory. Rows on the device are padded to a multiple of 16 floats.
#include <utility>
#include <vector>
#include "harness.h"

constexpr int BX = 8;
constexpr int BY = 4;

struct Box {
    int nx, ny, nz, pitch;
};

struct Rates {
    float side, vertical, mix_side, mix_vertical;
};

__device__ float face_flux(float wind, float far_below, float below, float above, float far_above) {
    float centred = 7.0f * (below + above) - (far_below + far_above);
    float upwinding = 3.0f * (above - below) - (far_above - far_below);
    return (wind * centred - fabsf(wind) * upwinding) * (1.0f / 12.0f);
}

__global__ void march_kernel(Box box, Rates rates, const float2 *wind, const float *lift,
                             const float *in, float *out) {
    __shared__ float plane[BY + 2][BX + 2];
    int x = blockIdx.x * BX + threadIdx.x;
    int y = blockIdx.y * BY + threadIdx.y;
    int sx = threadIdx.x + 1;
    int sy = threadIdx.y + 1;
    bool active = x < box.nx && y < box.ny;
    int slab = box.pitch * (box.ny + 2);
    int at = 2 * slab + (y + 1) * box.pitch + x + 1;

    float behind = 0.0f, here = 0.0f, ahead = 0.0f, far_ahead = 0.0f, floor_flux = 0.0f;
    if (active) {
        behind = in[at - slab];
        here = in[at];
        ahead = in[at + slab];
        floor_flux = face_flux(lift[y * box.nx + x], in[at - 2 * slab], behind, here, ahead);
    }
    for (int z = 0; z < box.nz; z++) {
        if (active) {
            far_ahead = in[at + 2 * slab];
            plane[sy][sx] = here;
            if (sx == 1) plane[sy][0] = in[at - 1];
            if (sx == BX || x == box.nx - 1) plane[sy][sx + 1] = in[at + 1];
            if (sy == 1) plane[0][sx] = in[at - box.pitch];
            if (sy == BY || y == box.ny - 1) plane[sy + 1][sx] = in[at + box.pitch];
        }
        __syncthreads();
        if (active) {
            float west = plane[sy][sx - 1] - here;
            float east = plane[sy][sx + 1] - here;
            float south = plane[sy - 1][sx] - here;
            float north = plane[sy + 1][sx] - here;
            float2 flow = wind[z];
            float inflow = fmaxf(flow.x, 0.0f) * west - fminf(flow.x, 0.0f) * east;
            inflow += fmaxf(flow.y, 0.0f) * south - fminf(flow.y, 0.0f) * north;
            float updraft = lift[((z + 1) * box.ny + y) * box.nx + x];
            float roof_flux = face_flux(updraft, behind, here, ahead, far_ahead);
            float value = here + rates.side * inflow + rates.vertical * (floor_flux - roof_flux);
            value += rates.mix_side * (west + east + south + north);
            value += rates.mix_vertical * (behind + ahead - 2.0f * here);
            out[at] = value;
            floor_flux = roof_flux;
        }
        __syncthreads();
        behind = here;
        here = ahead;
        ahead = far_ahead;
        at += slab;
    }
}

void advect_gpu(int nx, int ny, int nz, int steps, float dt, float dx, float dz, float kappa,
                const float2 *wind, const float *lift, float *tracer) {
    Box box = {nx, ny, nz, (nx + 2 + 15) / 16 * 16};
    Rates rates = {dt / dx, dt / dz, kappa * dt / (dx * dx), kappa * dt / (dz * dz)};
    int rows = (ny + 2) * (nz + 4);
    size_t host_row = (nx + 2) * sizeof(float);
    size_t device_row = box.pitch * sizeof(float);
    size_t lift_bytes = sizeof(float) * nx * ny * (nz + 1);
    float *d_in, *d_out, *d_lift;
    float2 *d_wind;
    cudaMalloc(&d_in, rows * device_row);
    cudaMalloc(&d_out, rows * device_row);
    cudaMalloc(&d_lift, lift_bytes);
    cudaMalloc(&d_wind, nz * sizeof(float2));
    cudaMemcpy2D(d_in, device_row, tracer, host_row, host_row, rows, cudaMemcpyHostToDevice);
    cudaMemcpy2D(d_out, device_row, tracer, host_row, host_row, rows, cudaMemcpyHostToDevice);
    cudaMemcpy(d_lift, lift, lift_bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_wind, wind, nz * sizeof(float2), cudaMemcpyHostToDevice);

    dim3 grid((nx + BX - 1) / BX, (ny + BY - 1) / BY);
    for (int n = 0; n < steps; n++) {
        march_kernel<<<grid, dim3(BX, BY)>>>(box, rates, d_wind, d_lift, d_in, d_out);
        std::swap(d_in, d_out);
    }
    cudaMemcpy2D(tracer, host_row, d_in, device_row, host_row, rows, cudaMemcpyDeviceToHost);
    cudaFree(d_in);
    cudaFree(d_out);
    cudaFree(d_lift);
    cudaFree(d_wind);
}

int main() {
    const int nx = 19, ny = 10, nz = 9, faces = nx * ny * (nz + 1);
    const int cells = (nx + 2) * (ny + 2) * (nz + 4);
    std::vector<float2> wind(nz);
    std::vector<float> w(faces), q(cells);
    for (int m = 0; m < nz; m++) wind[m] = make_float2(16 * noise(0, m) - 8, 16 * noise(1, m) - 8);
    for (int m = 0; m < faces; m++) w[m] = 4 * noise(2, m) - 2;
    for (int m = 0; m < cells; m++) q[m] = 1 + noise(3, m);
    advect_gpu(nx, ny, nz, 2, 3.0f, 100.0f, 40.0f, 15.0f, wind.data(), w.data(), q.data());
    for (int m = 0; m < cells; m++) output("q", m, q[m]);
}
