// Runs the kernel that is named, and prints the seconds from its launch until its records are in
// the file.
#include <chrono>
#include <cstdio>
#include <string>
#include <diaggen/record.h>

constexpr int COLUMNS = 1 << 14, ORDER = 256;
#include "kernels.cuh"

int main(int, char **arguments) {
    const std::string name = arguments[1];
    double *a = filled(), *b = filled(), *c = filled(), *d = filled();
    const dim3 tile(TILE, TILE);
    DIAG_BEGIN();
    const auto start = std::chrono::steady_clock::now();
    if (name == "column") column<<<COLUMNS / 128, 128>>>(60, a, b, c, d);
    if (name == "stencil") stencil<<<dim3(SIDE / TILE, SIDE / TILE), tile>>>(a, b);
    if (name == "matmul") matmul<<<dim3(ORDER / TILE, ORDER / TILE), tile>>>(a, b, c);
    if (name == "divergent") divergent<<<COLUMNS / 128, 128>>>(a, b);
    DIAG_FLUSH();
    printf("%g\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return cudaGetLastError();
}
