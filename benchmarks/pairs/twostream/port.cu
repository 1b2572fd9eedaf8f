// Two-stream shortwave solver, one thread to a column and band. Level 0 is the ground, and columns
// are contiguous.
#include <cmath>
#include <vector>
#include "harness.h"

constexpr int MAX_Z = 24;

struct Optics {
    double depth, albedo, asymmetry;
};

struct Layer {
    double reflect, transmit, emit_up, emit_down;
};

__device__ Optics delta_scale(Optics raw) {
    double forward = raw.asymmetry * raw.asymmetry;
    double kept = 1.0 - raw.albedo * forward;
    Optics scaled;
    scaled.depth = raw.depth * kept;
    scaled.albedo = raw.albedo * (1.0 - forward) / kept;
    scaled.asymmetry = (raw.asymmetry - forward) / (1.0 - forward);
    return scaled;
}

__device__ Layer layer_response(Optics o, double cosz, double beam_lost) {
    double g1 = 2.0 - o.albedo * (1.25 + 0.75 * o.asymmetry);
    double g2 = 0.75 * o.albedo * (1.0 - o.asymmetry);
    double back = 0.5 - 0.75 * o.asymmetry * cosz;
    double root = sqrt((g1 - g2) * (g1 + g2));
    double decay = exp(-root * o.depth);
    double decay2 = decay * decay;
    double norm = 1.0 / (root * (1.0 + decay2) + g1 * (1.0 - decay2));
    Layer layer;
    layer.reflect = norm * g2 * (1.0 - decay2);
    layer.transmit = norm * 2.0 * root * decay;
    layer.emit_up = o.albedo * beam_lost * back;
    layer.emit_down = o.albedo * beam_lost - layer.emit_up;
    return layer;
}

__global__ void flux_kernel(int nx, int nz, const Optics *optics, const double *irradiance,
                            const double *cos_zenith, const double *ground, double *flux_up,
                            double *flux_down) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int band = blockIdx.y;
    if (col >= nx) return;
    double cosz = cos_zenith[col];
    if (cosz <= 0.0) return;

    Layer layers[MAX_Z];
    double beam[MAX_Z + 1], below[MAX_Z + 1], source[MAX_Z + 1];
    double slant = 1.0 / cosz;
    beam[nz] = irradiance[band] * cosz;
    for (int z = nz - 1; z >= 0; z--) {
        Optics o = delta_scale(optics[(band * nz + z) * nx + col]);
        beam[z] = beam[z + 1] * exp(-o.depth * slant);
        layers[z] = layer_response(o, cosz, beam[z + 1] - beam[z]);
    }

    below[0] = ground[col];
    source[0] = below[0] * beam[0];
    for (int z = 0; z < nz; z++) {
        const Layer &l = layers[z];
        double through = l.transmit / (1.0 - l.reflect * below[z]);
        below[z + 1] = l.reflect + through * l.transmit * below[z];
        source[z + 1] = l.emit_up + through * (source[z] + below[z] * l.emit_down);
    }

    double sky = 0.0;
    for (int face = nz; face >= 0; face--) {
        if (face < nz) {
            const Layer &l = layers[face];
            double arriving = l.transmit * sky + l.reflect * source[face] + l.emit_down;
            sky = arriving / (1.0 - l.reflect * below[face]);
        }
        atomicAdd(&flux_up[face * nx + col], below[face] * sky + source[face]);
        atomicAdd(&flux_down[face * nx + col], sky + beam[face]);
    }
}

// One block to a column, one thread to an interface.
__global__ void heating_kernel(int nx, int nz, const double *flux_up, const double *flux_down,
                               const double *thickness, double *heating) {
    __shared__ double net[MAX_Z + 1];
    int col = blockIdx.x;
    int z = threadIdx.x;
    if (z <= nz) net[z] = flux_down[z * nx + col] - flux_up[z * nx + col];
    __syncthreads();
    if (z < nz) {
        const double kelvin_per_day = 86400.0 * 9.81 / 1004.0;
        double absorbed = net[z + 1] - net[z];
        heating[z * nx + col] = kelvin_per_day * absorbed / thickness[z];
    }
}

template <typename T>
T *upload(const std::vector<T> &host) {
    T *device;
    cudaMalloc(&device, host.size() * sizeof(T));
    cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

using Array = std::vector<double>;

void two_stream_gpu(int nx, int nz, int bands, const Array &irradiance, const Array &cos_zenith,
                    const Array &ground, const Array &thickness, const std::vector<Optics> &optics,
                    Array &up, Array &down, Array &heating) {
    Optics *d_optics = upload(optics);
    double *d_sun = upload(irradiance);
    double *d_cos = upload(cos_zenith);
    double *d_ground = upload(ground);
    double *d_thick = upload(thickness);
    size_t layer_bytes = sizeof(double) * nx * nz;
    size_t face_bytes = sizeof(double) * nx * (nz + 1);
    double *d_up, *d_down, *d_heating;
    cudaMalloc(&d_up, face_bytes);
    cudaMalloc(&d_down, face_bytes);
    cudaMalloc(&d_heating, layer_bytes);
    cudaMemset(d_up, 0, face_bytes);
    cudaMemset(d_down, 0, face_bytes);

    dim3 grid((nx + 31) / 32, bands);
    flux_kernel<<<grid, 32>>>(nx, nz, d_optics, d_sun, d_cos, d_ground, d_up, d_down);
    heating_kernel<<<nx, 32>>>(nx, nz, d_up, d_down, d_thick, d_heating);

    cudaMemcpy(up.data(), d_up, face_bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(down.data(), d_down, face_bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(heating.data(), d_heating, layer_bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_optics);
    for (double *p : {d_sun, d_cos, d_ground, d_thick, d_up, d_down, d_heating}) cudaFree(p);
}

int main() {
    const int nx = 37, nz = 17, bands = 3;
    Array sun(bands), cosz(nx), ground(nx), thickness(nz);
    Array up(nx * (nz + 1)), down(nx * (nz + 1)), heating(nx * nz);
    std::vector<Optics> optics(bands * nz * nx);
    for (int b = 0; b < bands; b++) sun[b] = 300 + 300 * noise(0, b);
    for (int c = 0; c < nx; c++) cosz[c] = 1.15 * noise(1, c) - 0.15;
    for (int c = 0; c < nx; c++) ground[c] = 0.05 + 0.6 * noise(2, c);
    for (int k = 0; k < nz; k++) thickness[nz - 1 - k] = 2000 + 400.0 * k;
    for (int m = 0; m < bands * nx * nz; m++) {
        Optics &o = optics[(m / (nx * nz) * nz + nz - 1 - m % nz) * nx + m / nz % nx];
        o.depth = 0.01 + 0.6 * std::pow(noise(3, m), 3);
        o.albedo = 0.6 + 0.39 * noise(4, m);
        o.asymmetry = 0.85 * noise(5, m);
    }
    two_stream_gpu(nx, nz, bands, sun, cosz, ground, thickness, optics, up, down, heating);
    for (int m = 0; m < nx * (nz + 1); m++) {
        int at = (nz - m % (nz + 1)) * nx + m / (nz + 1);
        output("up", m, up[at]);
        output("dn", m, down[at]);
    }
    for (int m = 0; m < nx * nz; m++) output("heat", m, heating[(nz - 1 - m % nz) * nx + m / nz]);
}
