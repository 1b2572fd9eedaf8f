/* An energy balance climate on a latitude-longitude grid, with ice-albedo feedback, a rising
   greenhouse forcing, and polar rows that are replaced by their neighbours' means. */
#include <math.h>
#include "harness.h"

enum { NLAT = 13, NLON = 18, STEPS = 6 };

static const double olr[2] = {203.3, 2.09};

static double albedo(double t) { return 0.46 - 0.16 * tanh((t + 10) / 6); }

void integrate(int steps, double dt, const double *sun, const double *weight,
               const double *capacity, double *temp, double *mean) {
    double next[NLAT * NLON];
    for (int n = 0; n < steps; n++) {
        double forcing = 5.35 * log(1.5 + 0.1 * n);
        for (int j = 1; j < NLAT - 1; j++) {
            for (int i = 0; i < NLON; i++) {
                int c = j * NLON + i;
                double t = temp[c];
                double east = temp[j * NLON + (i + 1) % NLON];
                double west = temp[j * NLON + (i + NLON - 1) % NLON];
                double mixing = (east - 2 * t + west) / weight[j];
                mixing += temp[c + NLON] - 2 * t + temp[c - NLON];
                double net = sun[j] * (1 - albedo(t)) - (olr[0] + olr[1] * t) + forcing;
                next[c] = t + dt * (net + 4 * mixing) / capacity[c];
            }
        }
        for (int c = NLON; c < (NLAT - 1) * NLON; c++) temp[c] = next[c];
        double south = 0, north = 0;
        for (int i = 0; i < NLON; i++) {
            south += temp[NLON + i];
            north += temp[(NLAT - 2) * NLON + i];
        }
        for (int i = 0; i < NLON; i++) {
            temp[i] = south / NLON;
            temp[(NLAT - 1) * NLON + i] = north / NLON;
        }
        double sum = 0, area = 0;
        for (int c = 0; c < NLAT * NLON; c++) {
            sum += weight[c / NLON] * temp[c];
            area += weight[c / NLON];
        }
        mean[n] = sum / area;
    }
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
    integrate(STEPS, 0.05, sun, weight, capacity, temp, mean);
    for (int c = 0; c < NLAT * NLON; c++) output("temp", c, temp[c]);
    for (int n = 0; n < STEPS; n++) output("mean", n, mean[n]);
    return 0;
}
