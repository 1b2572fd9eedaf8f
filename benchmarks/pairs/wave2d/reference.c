/* The damped 2D wave equation by leapfrog, with a fourth-order Laplacian and a point source.
   The arrays carry a halo of two zeros on every side. */
#include <string.h>
#include "harness.h"

#define NX 37
#define NY 21
#define HALO 2

typedef float Grid[NY + 2 * HALO][NX + 2 * HALO];

static float laplacian(Grid u, int j, int i, float h) {
    float uxx = -u[j][i - 2] + 16 * u[j][i - 1] - 30 * u[j][i] + 16 * u[j][i + 1] - u[j][i + 2];
    float uyy = -u[j - 2][i] + 16 * u[j - 1][i] - 30 * u[j][i] + 16 * u[j + 1][i] - u[j + 2][i];
    return (uxx + uyy) / (12 * h * h);
}

void propagate(int steps, float dt, float h, float damping, Grid speed, const float *wavelet,
               int source_i, int source_j, Grid old, Grid u) {
    static Grid fresh;
    for (int n = 0; n < steps; n++) {
        for (int j = HALO; j < NY + HALO; j++) {
            for (int i = HALO; i < NX + HALO; i++) {
                float force = speed[j][i] * speed[j][i] * laplacian(u, j, i, h);
                float velocity = (u[j][i] - old[j][i]) / dt;
                fresh[j][i] = 2 * u[j][i] - old[j][i] + dt * dt * (force - damping * velocity);
            }
        }
        fresh[source_j + HALO][source_i + HALO] += wavelet[n];
        memcpy(old, u, sizeof(Grid));
        memcpy(u, fresh, sizeof(Grid));
    }
}

int main(void) {
    static Grid speed, old, u;
    float wavelet[5];
    for (int n = 0; n < 5; n++) wavelet[n] = noise(0, n) - 0.5;
    for (int m = 0; m < NX * NY; m++) {
        int j = m / NX + HALO, i = m % NX + HALO;
        speed[j][i] = 1500 + 1024 * noise(1, m);
        u[j][i] = noise(2, m) - 0.5;
        old[j][i] = u[j][i] + 0.125 * (noise(3, m) - 0.5);
    }
    propagate(5, 0.002f, 10.0f, 12.0f, speed, wavelet, 19, 9, old, u);
    for (int j = HALO; j < NY + HALO; j++) {
        for (int i = HALO; i < NX + HALO; i++) output("u", j * (NX + 2 * HALO) + i, u[j][i]);
    }
    return 0;
}
