include(debug.m4)
include(columns.m4)
#include <diaggen/emu.h>

#define ig (int)threadIdx.x
#define jg (int)threadIdx.y

__global__ void relax(float *surface) {
    float t[LEVELS];
    int k;
    EACH_LEVEL {
        t[k] = 290 + ig - 6 * k;
        RELAX(t, ifdef(`TARGET', `TARGET', `280'))
    }
DIAGOUTPUT2(t)
    surface[ig] = t[0];
}

int main() {
    float *surface;
    if (cudaMalloc(&surface, 8 * sizeof *surface) != cudaSuccess) return 1;
    DIAG_LAUNCH(relax, 1, 8, surface);
    return cudaDeviceSynchronize();
}
