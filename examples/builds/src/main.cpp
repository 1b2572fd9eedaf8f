#include <stdio.h>

#include "cooling.h"

int main() {
    float *temperatures = nullptr;
    cudaError_t status = cudaMallocManaged(&temperatures, CELLS * sizeof *temperatures);
    if (status == cudaSuccess) {
        for (int cell = 0; cell < CELLS; cell++) temperatures[cell] = 280 + 4 * cell;
        launch_cooling(temperatures);
        status = cudaDeviceSynchronize();
    }
    if (status != cudaSuccess) {
        fprintf(stderr, "cooling: %s\n", cudaGetErrorString(status));
        return 1;
    }
    printf("warmest cell: %.2f K\n", temperatures[CELLS - 1]);
    return cudaFree(temperatures);
}
