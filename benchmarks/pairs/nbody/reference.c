/* Softened gravity in a small cluster, in SI units, advanced by drift-kick-drift leapfrog.
   Each pair of bodies is visited once. */
#include <math.h>
#include "harness.h"

enum { BODIES = 45 };
static const double G = 6.674e-11;

static void accelerations(int n, double x[][3], const double *mass, double soft, double a[][3]) {
    for (int i = 0; i < n; i++) {
        for (int c = 0; c < 3; c++) a[i][c] = 0;
    }
    for (int i = 0; i < n; i++) {
        for (int j = i + 1; j < n; j++) {
            double d[3];
            double r2 = soft * soft;
            for (int c = 0; c < 3; c++) {
                d[c] = x[j][c] - x[i][c];
                r2 += d[c] * d[c];
            }
            double pull = G / (r2 * sqrt(r2));
            for (int c = 0; c < 3; c++) {
                a[i][c] += pull * mass[j] * d[c];
                a[j][c] -= pull * mass[i] * d[c];
            }
        }
    }
}

void leapfrog(int n, int steps, double dt, double soft, const double *mass, double x[][3],
              double v[][3]) {
    double a[BODIES][3];
    for (int s = 0; s < steps; s++) {
        for (int i = 0; i < n; i++) {
            for (int c = 0; c < 3; c++) x[i][c] += 0.5 * dt * v[i][c];
        }
        accelerations(n, x, mass, soft, a);
        for (int i = 0; i < n; i++) {
            for (int c = 0; c < 3; c++) {
                v[i][c] += dt * a[i][c];
                x[i][c] += 0.5 * dt * v[i][c];
            }
        }
    }
}

int main(void) {
    double x[BODIES][3], v[BODIES][3], mass[BODIES];
    for (int i = 0; i < BODIES; i++) {
        mass[i] = 1e30 * (0.5 + noise(1, i));
        for (int c = 0; c < 3; c++) {
            x[i][c] = 4e12 * (noise(2, 3 * i + c) - 0.5);
            v[i][c] = 2e4 * (noise(3, 3 * i + c) - 0.5);
        }
    }
    leapfrog(BODIES, 2, 8e6, 2e11, mass, x, v);
    for (int i = 0; i < 3 * BODIES; i++) output("x", i, x[i / 3][i % 3]);
    for (int i = 0; i < 3 * BODIES; i++) output("v", i, v[i / 3][i % 3]);
    return 0;
}
