// Leapfrog for an N-body system in single precision. A body is a float4 with G times its mass
// in w, and each block passes tiles of bodies through shared memory.
#include <cuda_runtime.h>
#include <vector>
#include "harness.h"

constexpr int TILE = 16;
constexpr double GRAVITY = 6.674e-11;

struct Plummer {
    float eps2;

    __device__ void accumulate(float4 self, float4 other, float3 &acc) const {
        float dx = other.x - self.x;
        float dy = other.y - self.y;
        float dz = other.z - self.z;
        float dist2 = dx * dx + dy * dy + dz * dz + eps2;
        float inv_cube = rsqrtf(dist2) / dist2;
        float strength = other.w * inv_cube;
        acc.x += dx * strength;
        acc.y += dy * strength;
        acc.z += dz * strength;
    }
};

template <typename Interaction>
__global__ void kick_kernel(const float4 *bodies, float4 *vel, int n, float h, Interaction law) {
    __shared__ float4 cache[TILE];
    const int me = blockIdx.x * TILE + threadIdx.x;
    const float4 self = bodies[min(me, n - 1)];
    float3 acc = make_float3(0.0f, 0.0f, 0.0f);
    for (int start = 0; start < n; start += TILE) {
        const int src = start + threadIdx.x;
        cache[threadIdx.x] = src < n ? bodies[src] : make_float4(0.0f, 0.0f, 0.0f, 0.0f);
        __syncthreads();
        for (int k = 0; k < TILE; k++) law.accumulate(self, cache[k], acc);
        __syncthreads();
    }
    if (me < n) {
        float4 u = vel[me];
        u.x += h * acc.x;
        u.y += h * acc.y;
        u.z += h * acc.z;
        vel[me] = u;
    }
}

__global__ void drift_kernel(float4 *bodies, const float4 *vel, int n, float h) {
    const int b = blockIdx.x * blockDim.x + threadIdx.x;
    if (b >= n) return;
    bodies[b].x += h * vel[b].x;
    bodies[b].y += h * vel[b].y;
    bodies[b].z += h * vel[b].z;
}

void leapfrog_gpu(int n, int steps, float dt, float soft, const double *mass, double *x,
                  double *v) {
    std::vector<float4> h_pos(n), h_vel(n);
    const size_t bytes = n * sizeof(float4);
    float4 *d_pos, *d_vel;
    cudaMalloc(&d_pos, bytes);
    cudaMalloc(&d_vel, bytes);
    for (int b = 0; b < n; b++) {
        h_pos[b] = make_float4(x[3 * b], x[3 * b + 1], x[3 * b + 2], GRAVITY * mass[b]);
        h_vel[b] = make_float4(v[3 * b], v[3 * b + 1], v[3 * b + 2], 0.0f);
    }
    cudaMemcpy(d_pos, h_pos.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_vel, h_vel.data(), bytes, cudaMemcpyHostToDevice);

    // The half drifts of consecutive steps are joined into one.
    const int blocks = (n + TILE - 1) / TILE;
    const Plummer law{soft * soft};
    drift_kernel<<<blocks, TILE>>>(d_pos, d_vel, n, 0.5f * dt);
    for (int step = 1; step <= steps; step++) {
        kick_kernel<<<blocks, TILE>>>(d_pos, d_vel, n, dt, law);
        const float span = step < steps ? dt : 0.5f * dt;
        drift_kernel<<<blocks, TILE>>>(d_pos, d_vel, n, span);
    }

    cudaMemcpy(h_pos.data(), d_pos, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(h_vel.data(), d_vel, bytes, cudaMemcpyDeviceToHost);
    for (int b = 0; b < n; b++) {
        x[3 * b] = h_pos[b].x;
        x[3 * b + 1] = h_pos[b].y;
        x[3 * b + 2] = h_pos[b].z;
        v[3 * b] = h_vel[b].x;
        v[3 * b + 1] = h_vel[b].y;
        v[3 * b + 2] = h_vel[b].z;
    }
    cudaFree(d_pos);
    cudaFree(d_vel);
}

int main() {
    const int n = 45;
    std::vector<double> x(3 * n), v(3 * n), mass(n);
    for (int i = 0; i < n; i++) mass[i] = 1e30 * (0.5 + noise(1, i));
    for (int i = 0; i < 3 * n; i++) x[i] = 4e12 * (noise(2, i) - 0.5);
    for (int i = 0; i < 3 * n; i++) v[i] = 2e4 * (noise(3, i) - 0.5);
    leapfrog_gpu(n, 2, 8e6f, 2e11f, mass.data(), x.data(), v.data());
    for (int i = 0; i < 3 * n; i++) output("x", i, x[i]);
    for (int i = 0; i < 3 * n; i++) output("v", i, v[i]);
    return 0;
}
