// Each check runs in host or device code, and a program's status says whether all held.
#include <stdio.h>
__managed__ int failures, checks;
#define CHECK(...) check(__VA_ARGS__, __LINE__)
__host__ __device__ inline void check(bool holds, int line) {
    checks = 1;
    if (!holds) failures = 1, printf("line %d fails\n", line);
}
inline int verdict() {
    const cudaError_t error = cudaDeviceSynchronize();
    if (error || cudaPeekAtLastError()) printf("%s\n", cudaGetErrorName(cudaGetLastError()));
    else puts(checks && !failures ? "all hold" : "some fail");
    return failures;
}
