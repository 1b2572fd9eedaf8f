// Times kernels that spin for a known time by the GPU's own clock, in each form and on each kind of stream.
#include <algorithm>
#include <diaggen/check.h>
#include <diaggen/timers.h>

__device__ long long nanoseconds() {
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void spin(long long microseconds) {
    for (const long long end = nanoseconds() + 1000 * microseconds; nanoseconds() < end;) {}
}

int main() {
    enum { ROUNDS = 21 };
    cudaStream_t side;
    CUDA_SAFECALL(cudaStreamCreateWithFlags, &side, cudaStreamNonBlocking);
    puts("true length   default stream   another stream   the _ON form");
    for (int length : {100, 1000, 10000, 100000}) {
        float times[3][ROUNDS] = {};
        for (int round = 0, calls = 0; round < ROUNDS; round++) {
            ACCUMULATE_KERNEL_TIME(times[0][round], calls, spin<<<1, 1>>>(length));
            ACCUMULATE_KERNEL_TIME(times[1][round], calls, spin<<<1, 1, 0, side>>>(length));
            DIAG_ACCUMULATE_KERNEL_TIME_ON(side, times[2][round], calls, spin<<<1, 1, 0, side>>>(length));
        }
        printf("%8.1f ms", length / 1e3);
        for (auto &form : times) {
            std::sort(form, form + ROUNDS);
            printf("%+15.2f %%", 1e5 * form[ROUNDS / 2] / length - 100);
        }
        puts("");
    }
    DIAG_CHECK_LAUNCH();
}
