// Cloud microphysics, one thread to a column, with every process in a single pass down the levels.
#include <cmath>
#include <vector>
#include "harness.h"

constexpr int MAX_LEVELS = 64;
constexpr int THREADS = 32;
constexpr double R_DRY = 287.04;
constexpr double R_VAP = 461.5;
constexpr double EPS = R_DRY / R_VAP;
constexpr double INV_G = 1.0 / 9.80665;
constexpr double L_VAP = 2.501e6;
constexpr double LV_CP = L_VAP / 1004.64;
constexpr double LF_CP = (2.834e6 - L_VAP) / 1004.64;
constexpr double T_FREEZE = 273.15;

struct Fields {
    double *temp, *vapour, *cloud, *rain, *snow;
};

__device__ double saturation_humidity(double temp, double pres) {
    double celsius = temp - T_FREEZE;
    double vapour_pres = 610.78 * exp(17.269 * celsius / (temp - 35.86));
    return EPS * vapour_pres / (pres - (1.0 - EPS) * vapour_pres);
}

// Implicit upstream fall through one layer. `flux` comes in at the top and leaves at the bottom.
__device__ double fall(double q, double sink, double dt_over_mass, double &flux) {
    double after = (q + flux * dt_over_mass) / (1.0 + sink * dt_over_mass);
    flux = sink * after;
    return after;
}

__global__ void microphysics_kernel(Fields f, const double *sigma, const double *psurf,
                                    double *surface, double *domain_sum, int nx, int nz,
                                    double dt) {
    __shared__ double edge[MAX_LEVELS + 1];
    for (int n = threadIdx.x; n <= nz; n += blockDim.x) edge[n] = sigma[n];
    __syncthreads();
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= nx) return;

    double p0 = psurf[col];
    double rain_flux = 0.0;
    double snow_flux = 0.0;
    for (int lev = 0; lev < nz; lev++) {
        int at = lev * nx + col;
        double temp = f.temp[at];
        double vap = f.vapour[at];
        double cld = f.cloud[at];
        double rain = f.rain[at];
        double snow = f.snow[at];
        double pres = 0.5 * p0 * (edge[lev] + edge[lev + 1]);
        double dt_over_mass = dt / (p0 * INV_G * (edge[lev + 1] - edge[lev]));
        double dens = pres / (R_DRY * temp * (1.0 + 0.608 * vap));
        double sat = saturation_humidity(temp, pres);

        double slope = L_VAP * sat / (R_VAP * temp * temp);
        double condensed = fmax((vap - sat) / (1.0 + LV_CP * slope), -cld);
        vap -= condensed;
        cld += condensed;
        temp += LV_CP * condensed;

        double rate = cld * (2.2 * pow(rain, 0.875) + 0.9 * snow);
        if (cld > 5.0e-4) rate += 1.0e-3 * (cld - 5.0e-4);
        double collected = fmin(rate * dt, cld);
        double supercool = T_FREEZE - temp;
        double frozen = 0.0;
        if (supercool >= 0.0) {
            frozen = collected * fmin(0.05 * supercool, 1.0);
        } else {
            frozen = -fmin(snow, -2.0e-7 * dt * supercool);
        }
        cld -= collected;
        rain += collected - frozen;
        snow += frozen;
        temp += LF_CP * frozen;

        double thinning = sqrt(1.225 / dens);
        double rain_speed = 14.3 * thinning * pow(dens * rain, 0.1346);
        rain = fall(rain, dens * rain_speed, dt_over_mass, rain_flux);
        snow = fall(snow, dens * 1.1 * thinning, dt_over_mass, snow_flux);

        double deficit = 1.0 - vap / sat;
        if (deficit > 0.0) {
            double evaporated = fmin(2.0e-4 * dt * deficit * sqrt(rain), rain);
            rain -= evaporated;
            vap += evaporated;
            temp -= LV_CP * evaporated;
        }
        f.temp[at] = temp;
        f.vapour[at] = vap;
        f.cloud[at] = cld;
        f.rain[at] = rain;
        f.snow[at] = snow;
    }
    double fallen = (rain_flux + snow_flux) * dt;
    surface[col] = fallen;
    atomicAdd(domain_sum, fallen);
}

static double *to_device(const double *host, int count) {
    double *device;
    cudaMalloc(&device, count * sizeof(double));
    cudaMemcpy(device, host, count * sizeof(double), cudaMemcpyHostToDevice);
    return device;
}

void cloud_step_gpu(int nx, int nz, double dt, const double *sigma, const double *psurf,
                    Fields host, double *surface, double *total) {
    int cells = nx * nz;
    Fields dev;
    dev.temp = to_device(host.temp, cells);
    dev.vapour = to_device(host.vapour, cells);
    dev.cloud = to_device(host.cloud, cells);
    dev.rain = to_device(host.rain, cells);
    dev.snow = to_device(host.snow, cells);
    double *d_sigma = to_device(sigma, nz + 1);
    double *d_psurf = to_device(psurf, nx);
    double *d_surface, *d_total;
    cudaMalloc(&d_surface, nx * sizeof(double));
    cudaMalloc(&d_total, sizeof(double));
    cudaMemset(d_total, 0, sizeof(double));

    int blocks = (nx + THREADS - 1) / THREADS;
    microphysics_kernel<<<blocks, THREADS>>>(dev, d_sigma, d_psurf, d_surface, d_total, nx, nz, dt);

    size_t bytes = cells * sizeof(double);
    cudaMemcpy(host.temp, dev.temp, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(host.vapour, dev.vapour, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(host.cloud, dev.cloud, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(host.rain, dev.rain, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(host.snow, dev.snow, bytes, cudaMemcpyDeviceToHost);
    cudaMemcpy(surface, d_surface, nx * sizeof(double), cudaMemcpyDeviceToHost);
    cudaMemcpy(total, d_total, sizeof(double), cudaMemcpyDeviceToHost);
    for (double *p : {dev.temp, dev.vapour, dev.cloud, dev.rain, dev.snow}) cudaFree(p);
    for (double *p : {d_sigma, d_psurf, d_surface, d_total}) cudaFree(p);
}

int main() {
    const int nx = 45, nz = 23, n = nx * nz;
    std::vector<double> sigma(nz + 1), ps(nx), precip(nx), t(n), qv(n), qc(n), qr(n), qs(n);
    for (int m = 0; m <= nz; m++) sigma[m] = 0.25 + 0.75 * std::pow(double(m) / nz, 0.8);
    for (int m = 0; m < nx; m++) ps[m] = 97000 + 5000 * noise(0, m);
    for (int m = 0; m < n; m++) {
        double height = double(m / nx) / nz;
        t[m] = 236 + 52 * height + 6 * noise(1, m);
        qv[m] = 5.0e-4 * std::exp(3.2 * height) * (0.6 + 0.8 * noise(2, m));
        qc[m] = 1.2e-3 * noise(3, m);
        qr[m] = 8.0e-4 * height * noise(4, m);
        qs[m] = 5.0e-4 * (1 - height) * noise(5, m);
    }
    double total = 0.0;
    Fields state{t.data(), qv.data(), qc.data(), qr.data(), qs.data()};
    cloud_step_gpu(nx, nz, 60.0, sigma.data(), ps.data(), state, precip.data(), &total);
    for (int m = 0; m < n; m++) {
        output("t", m, t[m]);
        output("qv", m, qv[m]);
        output("qc", m, qc[m]);
        output("qr", m, qr[m]);
        output("qs", m, qs[m]);
    }
    for (int m = 0; m < nx; m++) output("precip", m, precip[m]);
    output("total", 0, total);
}
