// Bulk surface fluxes, one thread to a point, with the physics specialised for each kind of cover.
#include <cmath>
#include <vector>
#include "harness.h"

#define SQUARE(x) ((x) * (x))

enum Cover { OCEAN, SEA_ICE, SOIL };
enum Regime { UNSTABLE, STABLE, DECOUPLED, REGIMES };

struct Atmosphere {
    double east, north, temp, humidity, pressure, height;
};

struct Ground {
    int cover;
    double skin, climate, roughness, moisture;
};

struct Exchange {
    double stress_x, stress_y, heat, vapour;
};

template <typename Real>
struct Drag {
    Real momentum, scalar;
};

constexpr double GRAVITY = 9.81;
constexpr double HEAT_CAPACITY = 1005.0;
constexpr double CRITICAL_RI = 0.25;

template <typename Real>
__device__ Drag<Real> louis_drag(Real richardson, Real height, Real roughness) {
    Real neutral = Real(0.16) / SQUARE(log(height) - log(roughness));
    Drag<Real> drag = {neutral, neutral};
    if (richardson >= 0) {
        Real root = sqrt(1 + 5 * richardson);
        drag.momentum *= root / (root + 10 * richardson);
        drag.scalar /= 1 + 15 * richardson * root;
    } else {
        Real boost = -richardson / (1 + 75 * neutral * sqrt(-richardson * height / roughness));
        drag.momentum *= 1 + 10 * boost;
        drag.scalar *= 1 + 15 * boost;
    }
    return drag;
}

template <Cover C>
__device__ double surface_humidity(double celsius, double pressure) {
    double exponent = C == SEA_ICE ? 22.46 * celsius / (celsius + 272.62)
                                   : 17.62 * celsius / (celsius + 243.12);
    double salinity = C == OCEAN ? 0.98 : 1.0;
    return salinity * (0.622 * 611.2) * exp(exponent) / pressure;
}

template <Cover C>
__device__ Regime exchange_over(const Atmosphere &a, const Ground &s, Exchange &out) {
    double skin = s.skin;
    if constexpr (C == SEA_ICE) skin = skin > 273.15 ? 273.15 : skin;
    double moist_gap = surface_humidity<C>(skin - 273.15, a.pressure) - a.humidity;
    double potential = a.temp + a.height * (GRAVITY / HEAT_CAPACITY);
    double warm_gap = skin - potential;
    double speed2 = fmax(SQUARE(a.east) + SQUARE(a.north), 1.0);
    double bulk = -GRAVITY * a.height * (warm_gap / potential + 0.61 * moist_gap) / speed2;
    double capped = fmin(bulk, CRITICAL_RI);

    Drag<double> drag = louis_drag(capped, a.height, s.roughness);
    if constexpr (C == OCEAN) {
        for (int pass = 0; pass < 3; pass++) {
            double friction2 = drag.momentum * speed2;
            double charnock = fmax(friction2 * (0.018 / GRAVITY), 1.5e-5);
            drag = louis_drag(capped, a.height, charnock);
        }
    }
    if constexpr (C == SOIL) {
        if (moist_gap > 0.0 && s.moisture < 0.75) moist_gap *= s.moisture / 0.75;
    }
    double mass_flow = sqrt(speed2) * a.pressure / (287.04 * a.temp);
    double enthalpy = C == SEA_ICE ? 2.834e6 : 2.501e6;
    out.stress_x = -mass_flow * drag.momentum * a.east;
    out.stress_y = -mass_flow * drag.momentum * a.north;
    out.heat = mass_flow * drag.scalar * HEAT_CAPACITY * warm_gap;
    out.vapour = mass_flow * drag.scalar * enthalpy * moist_gap;
    return bulk < 0.0 ? UNSTABLE : bulk > CRITICAL_RI ? DECOUPLED : STABLE;
}

__global__ void exchange_kernel(int count, const Atmosphere *air, const Ground *ground,
                                Exchange *result, int *totals) {
    __shared__ int tally[REGIMES];
    if (threadIdx.x < REGIMES) tally[threadIdx.x] = 0;
    __syncthreads();
    int point = blockIdx.x * blockDim.x + threadIdx.x;
    if (point < count) {
        Exchange local;
        Regime regime;
        switch (ground[point].cover) {
        case OCEAN:
            regime = exchange_over<OCEAN>(air[point], ground[point], local);
            break;
        case SEA_ICE:
            regime = exchange_over<SEA_ICE>(air[point], ground[point], local);
            break;
        default:
            regime = exchange_over<SOIL>(air[point], ground[point], local);
        }
        result[point] = local;
        atomicAdd(&tally[regime], 1);
    }
    __syncthreads();
    if (threadIdx.x < REGIMES) totals[blockIdx.x * REGIMES + threadIdx.x] = tally[threadIdx.x];
}

void bulk_fluxes_gpu(int count, const Atmosphere *air, Ground *ground, Exchange *result,
                     int *census) {
    for (int i = 0; i < count; i++) {
        if (std::isnan(ground[i].skin)) ground[i].skin = ground[i].climate;
    }
    const int threads = 128;
    int blocks = (count + threads - 1) / threads;
    std::vector<int> counts(blocks * REGIMES);
    Atmosphere *d_air;
    Ground *d_ground;
    Exchange *d_result;
    int *d_counts;
    cudaMalloc(&d_air, count * sizeof(Atmosphere));
    cudaMalloc(&d_ground, count * sizeof(Ground));
    cudaMalloc(&d_result, count * sizeof(Exchange));
    cudaMalloc(&d_counts, counts.size() * sizeof(int));
    cudaMemcpy(d_air, air, count * sizeof(Atmosphere), cudaMemcpyHostToDevice);
    cudaMemcpy(d_ground, ground, count * sizeof(Ground), cudaMemcpyHostToDevice);
    exchange_kernel<<<blocks, threads>>>(count, d_air, d_ground, d_result, d_counts);
    cudaMemcpy(result, d_result, count * sizeof(Exchange), cudaMemcpyDeviceToHost);
    cudaMemcpy(counts.data(), d_counts, counts.size() * sizeof(int), cudaMemcpyDeviceToHost);
    for (int r = 0; r < REGIMES; r++) {
        int members = 0;
        for (int b = 0; b < blocks; b++) members += counts[b * REGIMES + r];
        census[r] = members;
    }
    cudaFree(d_air);
    cudaFree(d_ground);
    cudaFree(d_result);
    cudaFree(d_counts);
}

int main() {
    const int n = 613;
    std::vector<Atmosphere> air(n);
    std::vector<Ground> ground(n);
    std::vector<Exchange> flux(n);
    int census[REGIMES];
    for (int m = 0; m < n; m++) {
        int cover = int(3 * noise(0, m));
        double t = (cover == SEA_ICE ? 262 : 283) + 12 * noise(1, m);
        air[m] = {16 * noise(2, m) - 8, 12 * noise(3, m) - 6, t, 0.001 + 0.012 * noise(4, m),
                  98000 + 4000 * noise(5, m), 10 + 20 * noise(6, m)};
        ground[m] = {cover, t - 4 + 9 * noise(7, m), t + 1, 0.001 + 0.05 * noise(8, m),
                     noise(9, m)};
        if (noise(10, m) < 0.04) ground[m].skin = NAN;
    }
    bulk_fluxes_gpu(n, air.data(), ground.data(), flux.data(), census);
    for (int m = 0; m < n; m++) {
        output("taux", m, flux[m].stress_x);
        output("tauy", m, flux[m].stress_y);
        output("sensible", m, flux[m].heat);
        output("latent", m, flux[m].vapour);
        if (m < REGIMES) output("census", m, census[m]);
    }
}
