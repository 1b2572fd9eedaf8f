// Semi-Lagrangian remap, one thread to a parcel. The table is transposed so that levels are
// contiguous, and the search runs on log-pressures in shared memory.
#include <cmath>
#include <vector>
#include "harness.h"

constexpr int FULL_TURN = 360000000;
constexpr int TILE = 8;
constexpr int THREADS = 96;

struct Parcels {
    int *longitude, *drift;
    double *pressure, *descent;
};

__global__ void transpose_kernel(int rows, int columns, const double *in, double *out) {
    __shared__ double tile[TILE][TILE + 1];
    int c = blockIdx.x * TILE + threadIdx.x;
    int r = blockIdx.y * TILE + threadIdx.y;
    if (r < rows && c < columns) tile[threadIdx.y][threadIdx.x] = in[r * columns + c];
    __syncthreads();
    c = blockIdx.x * TILE + threadIdx.y;
    r = blockIdx.y * TILE + threadIdx.x;
    if (r < rows && c < columns) out[c * rows + r] = tile[threadIdx.x][threadIdx.y];
}

// The last of the first `intervals` knots that is not above `key`.
__device__ int find_interval(const double *knots, int intervals, double key) {
    int base = 0;
    int remaining = intervals;
    while (remaining > 1) {
        int half = remaining >> 1;
        if (knots[base + half] <= key) base += half;
        remaining -= half;
    }
    return base;
}

__device__ double blend(double from, double to, double fraction) {
    return from + fraction * (to - from);
}

__global__ void remap_kernel(int count, int meridians, int levels, int seconds, Parcels parcels,
                             const double *log_levels, const double *profiles, double *result,
                             int *visits) {
    extern __shared__ double knots[];
    if (threadIdx.x < levels) knots[threadIdx.x] = log_levels[threadIdx.x];
    __syncthreads();
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= count) return;

    int origin = (parcels.longitude[id] - seconds * parcels.drift[id]) % FULL_TURN;
    if (origin < 0) origin += FULL_TURN;
    long long position = static_cast<long long>(origin) * meridians;
    int west = position / FULL_TURN;
    int east = west + 1 == meridians ? 0 : west + 1;
    int beyond = position % FULL_TURN;
    double across = beyond / double(FULL_TURN);

    double height = log(parcels.pressure[id] - seconds * parcels.descent[id]);
    height = fmin(fmax(height, knots[0]), knots[levels - 1]);
    int layer = find_interval(knots, levels - 1, height);
    double down = (height - knots[layer]) / (knots[layer + 1] - knots[layer]);

    const double *left = profiles + west * levels + layer;
    const double *right = profiles + east * levels + layer;
    double at_west = blend(left[0], left[1], down);
    double at_east = blend(right[0], right[1], down);
    result[id] = blend(at_west, at_east, across);
    atomicAdd(&visits[layer], 1);
}

template <typename T>
T *mirror(const T *host, int count) {
    T *device;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

void remap_parcels_gpu(int meridians, int levels, int count, int seconds, const double *pressures,
                       const double *table, Parcels host, double *result, int *visits) {
    std::vector<double> axis(pressures, pressures + levels);
    for (double &level : axis) level = std::log(level);
    double *d_axis = mirror(axis.data(), levels);
    double *d_table = mirror(table, meridians * levels);
    Parcels dev;
    dev.longitude = mirror(host.longitude, count);
    dev.drift = mirror(host.drift, count);
    dev.pressure = mirror(host.pressure, count);
    dev.descent = mirror(host.descent, count);
    double *d_profiles, *d_result;
    int *d_visits;
    cudaMalloc(&d_profiles, meridians * levels * sizeof(double));
    cudaMalloc(&d_result, count * sizeof(double));
    cudaMalloc(&d_visits, (levels - 1) * sizeof(int));
    cudaMemset(d_visits, 0, (levels - 1) * sizeof(int));

    dim3 tiles((meridians + TILE - 1) / TILE, (levels + TILE - 1) / TILE);
    transpose_kernel<<<tiles, dim3(TILE, TILE)>>>(levels, meridians, d_table, d_profiles);
    int blocks = (count + THREADS - 1) / THREADS;
    remap_kernel<<<blocks, THREADS, levels * sizeof(double)>>>(
        count, meridians, levels, seconds, dev, d_axis, d_profiles, d_result, d_visits);

    cudaMemcpy(result, d_result, count * sizeof(double), cudaMemcpyDeviceToHost);
    cudaMemcpy(visits, d_visits, (levels - 1) * sizeof(int), cudaMemcpyDeviceToHost);
    for (int *p : {dev.longitude, dev.drift, d_visits}) cudaFree(p);
    for (double *p : {dev.pressure, dev.descent, d_axis, d_table, d_profiles}) cudaFree(p);
    cudaFree(d_result);
}

int main() {
    const int nlon = 29, nlev = 22, n = 531;
    std::vector<double> plev(nlev), table(nlon * nlev), p(n), omega(n), value(n);
    std::vector<int> lon(n), drift(n), hits(nlev - 1);
    for (int m = 0; m < nlev; m++) plev[m] = 5000 + 1200.0 * m + 150.0 * m * m;
    for (int m = 0; m < nlon * nlev; m++) table[m] = 200 + 100 * noise(0, m);
    for (int m = 0; m < n; m++) {
        lon[m] = int(FULL_TURN * noise(1, m));
        drift[m] = int(4000 * noise(2, m)) - 1000;
        p[m] = 4000 + 94000 * noise(3, m);
        omega[m] = noise(4, m) - 0.5;
    }
    Parcels parcels = {lon.data(), drift.data(), p.data(), omega.data()};
    remap_parcels_gpu(nlon, nlev, n, 3600, plev.data(), table.data(), parcels, value.data(),
                      hits.data());
    for (int m = 0; m < n; m++) output("value", m, value[m]);
    for (int m = 0; m < nlev - 1; m++) output("hits", m, hits[m]);
}
