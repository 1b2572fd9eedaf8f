/* The inputs and outputs of every pair's programs. harness.f90 gives the same to Fortran. */
#ifndef HARNESS_H
#define HARNESS_H
#include <stdio.h>

/* In [0, 1), and a multiple of 1/65536, so that a float and a double hold the same value. */
static inline double noise(int stream, int index) {
    long long state = 7919LL * index + 104729LL * stream + 1234567;
    for (int round = 0; round < 3; round++) state = (state * state + 1013904223) % 2147483647;
    return (double)(state % 65536) / 65536;
}

/* `index` is the element's place in the reference's array, from 0. */
static inline void output(const char *name, int index, double value) {
    printf("%s %d %.17g\n", name, index, value);
}
#endif
