/* An energy balance climate with OpenMP offloading. The polar caps are still set on the host. */
#include <math.h>
#include <stdlib.h>
#include "harness.h"

enum { NLAT = 13, NLON = 18, STEPS = 6 };

#pragma omp declare target
double longwave[2] = {203.3, 2.09};
double greenhouse = 0;

static double net_radiation(double insolation, double t) {
    double albedo = 0.46 - 0.16 * tanh((t + 10) / 6);
    double emitted = longwave[0] + longwave[1] * t;
    return insolation * (1 - albedo) - emitted + greenhouse;
}
#pragma omp end declare target

static void set_cap(double *cap, const double *ring) {
    double around = 0;
    for (int i = 0; i < NLON; i++) around += ring[i];
    for (int i = 0; i < NLON; i++) cap[i] = around / NLON;
}

void integrate_target(int steps, double dt, const double *sun, const double *weight,
                      const double *capacity, double *temp, double *mean) {
    const int size = NLAT * NLON, last = (NLAT - 1) * NLON;
    double *rate = calloc(size, sizeof *rate);
    double area = 0, east, west;
    for (int j = 0; j < NLAT; j++) area += NLON * weight[j];
#pragma omp target enter data map(to : sun[0:NLAT], weight[0:NLAT], capacity[0:size])
#pragma omp target enter data map(to : temp[0:size]) map(alloc : rate[0:size])
    for (int n = 0; n < steps; n++) {
        greenhouse = 5.35 * log(1.5 + 0.1 * n);
#pragma omp target update to(greenhouse)

#pragma omp target teams distribute
        for (int j = 1; j < NLAT - 1; j++) {
            const double *row = temp + j * NLON;
#pragma omp parallel for private(east, west)
            for (int i = 0; i < NLON; i++) {
                east = row[i == NLON - 1 ? 0 : i + 1];
                west = row[i == 0 ? NLON - 1 : i - 1];
                double zonal = (east - 2 * row[i] + west) / weight[j];
                double meridional = row[i + NLON] - 2 * row[i] + row[i - NLON];
                double heating = net_radiation(sun[j], row[i]) + 4 * (zonal + meridional);
                rate[j * NLON + i] = heating / capacity[j * NLON + i];
            }
        }
#pragma omp target teams distribute parallel for
        for (int c = NLON; c < last; c++) {
            temp[c] += dt * rate[c];
        }

#pragma omp target update from(temp[NLON:NLON])
#pragma omp target update from(temp[last - NLON:NLON])
        set_cap(temp, temp + NLON);
        set_cap(temp + last, temp + last - NLON);
#pragma omp target update to(temp[0:NLON])
#pragma omp target update to(temp[last:NLON])

        double weighted = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : weighted)
        for (int j = 0; j < NLAT; j++) {
            for (int i = 0; i < NLON; i++) {
                weighted += weight[j] * temp[j * NLON + i];
            }
        }
        mean[n] = weighted / area;
    }
#pragma omp target exit data map(from : temp[0:size]) map(delete : rate[0:size])
#pragma omp target exit data map(release : sun[0:NLAT], weight[0:NLAT], capacity[0:size])
    free(rate);
}

int main(void) {
    static double sun[NLAT], weight[NLAT], capacity[NLAT * NLON], temp[NLAT * NLON], mean[STEPS];
    for (int j = 0; j < NLAT; j++) {
        double s = sin(M_PI * ((j + 0.5) / NLAT - 0.5));
        sun[j] = 340 * (1.241 - 0.723 * s * s);
        weight[j] = sqrt(1 - s * s);
        for (int c = j * NLON; c < (j + 1) * NLON; c++) {
            capacity[c] = 3 + 6 * noise(0, c);
            temp[c] = 26 - 48 * s * s + 5 * noise(1, c);
        }
    }
    integrate_target(STEPS, 0.05, sun, weight, capacity, temp, mean);
    for (int c = 0; c < NLAT * NLON; c++) output("temp", c, temp[c]);
    for (int n = 0; n < STEPS; n++) output("mean", n, mean[n]);
    return 0;
}
