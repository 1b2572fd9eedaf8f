/* Heat flows along a rod, whose left end the host warms at each step. The device is never told:
 * build with -DMENDED for the directive that is missing. */
#include <stdio.h>

enum { CELLS = 32, STEPS = 4 };

void conduct(double *t) {
    double next[CELLS];
#pragma omp target data map(tofrom : t[0:CELLS]) map(alloc : next)
    for (int step = 0; step < STEPS; step++) {
        t[0] = 300 + 5 * step;
#ifdef MENDED
#pragma omp target update to(t[0:1])
#endif
#pragma omp target teams distribute parallel for
        for (int i = 1; i < CELLS - 1; i++)
            next[i] = t[i] + 0.25 * (t[i - 1] - 2 * t[i] + t[i + 1]);
#pragma omp target teams distribute parallel for
        for (int i = 1; i < CELLS - 1; i++) t[i] = next[i];
    }
}

int main(void) {
    double t[CELLS];
    for (int i = 0; i < CELLS; i++) t[i] = 280 + 0.1 * i * i;
    conduct(t);
    printf("next to the warm end: %.3f K\n", t[1]);
}
