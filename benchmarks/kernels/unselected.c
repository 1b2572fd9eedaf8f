/* Calls the function that is named, and prints its least time and a hash of all that it left. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COLUMNS = 1 << 10, LEVELS = 64, ORDER = 256, TILE = 32, CELLS = COLUMNS * LEVELS };

/* One column a call, so that the choice of a body is made often. */
__attribute__((noinline)) void column(double dt, const double *pressure, double *heat, double *cloud) {
    double falling = 0;
    for (int level = 0; level < LEVELS; level++) {
        const double t = 250 + 40 * heat[level], p = 3e4 + 7e4 * pressure[level];
        const double saturated = 380 / p * exp(17.27 * (t - 273) / (t - 36));
        const double condensed = fmax(1e-3 - saturated, -1e-3 * cloud[level]);
        double water = 1e-3 * cloud[level] + condensed;
        if (water > 5e-4) {
            const double rained = dt * 1e-3 * (water - 5e-4);
            water -= rained;
            falling += rained;
        }
        cloud[level] = 1e3 * water;
        heat[level] += (2488 * condensed - falling) / 40;
    }
}

__attribute__((noinline)) void product(const double *a, const double *b, double *restrict c) {
    for (int start = 0; start < ORDER; start += TILE)
        for (int row = 0; row < ORDER; row++)
            for (int k = start; k < start + TILE; k++)
                for (int n = 0; n < ORDER; n++) c[row * ORDER + n] += a[row * ORDER + k] * b[k * ORDER + n];
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int count, char **arguments) {
    static union { double values[3 * CELLS]; unsigned long long bits[3 * CELLS]; } fields;
    double *a = fields.values, *b = a + CELLS, *c = b + CELLS, least = INFINITY;
    for (int n = 0; n < 3 * CELLS; n++) a[n] = drand48();
    for (int round = 0; round < 40; round++) {
        const double start = now();
        if (!strcmp(arguments[count - 1], "product")) product(a, b, c);
        else for (int n = 0; n < CELLS; n += LEVELS) column(60, a + n, b + n, c + n);
        least = fmin(least, now() - start);
    }
    unsigned long long hash = 0;
    for (int n = 0; n < 3 * CELLS; n++) hash = (hash ^ fields.bits[n]) * 0x100000001b3;
    printf("%g %llx\n", least, hash);
}
