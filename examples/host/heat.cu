// Heat spreads over a plate, with every host-side header at work.
// Starts from the .npy file that is named, or from one hot cell, and writes heat.npy.
#include <diaggen/buffers.h>
#include <diaggen/check.h>
#include <diaggen/device.h>
#include <diaggen/emu.h>
#include <diaggen/log.h>
#include <diaggen/nvtx.h>
#include <diaggen/timers.h>
#include <utility>

enum { NX = 5, NY = 3, STEPS = 2 };

__global__ void ignite(float *plate) {
    const int x = threadIdx.x, y = threadIdx.y;
    plate[y * NX + x] = x == NX / 2 && y == NY / 2 ? 64 : 0;
}

__global__ void spread(const float *from, float *to) {
    const int x = threadIdx.x, y = threadIdx.y;
    const float around = from[y * NX + max(x - 1, 0)] + from[y * NX + min(x + 1, NX - 1)]
                         + from[max(y - 1, 0) * NX + x] + from[min(y + 1, NY - 1) * NX + x];
    to[y * NX + x] = from[y * NX + x] / 2 + around / 8;
}

int main(int count, char **arguments) {
    if (diag_print_devices(stderr) != cudaSuccess) ERROR_EXIT("there is nothing to run on");
    float *plate, *next;
    CUDA_CHECKRESULT(cudaMalloc(&plate, NX * NY * sizeof *plate));
    CUDA_SAFECALL(cudaMalloc, &next, NX * NY * sizeof *next);

    PUSH_RANGE("start", 0);
    TIME_KERNEL(DIAG_LAUNCH(ignite, 1, dim3(NX, NY), plate));
    if (count > 1 && !diag_import_cuda_npy(plate, NX, NY, arguments[1])) return 1;
    POP_RANGE;

    double milliseconds = 0;
    int launches = 0;
    for (int step = 1; step <= STEPS; step++) {
        DIAG_SCOPED_RANGE("step", step);
        TRACE("step %d of %d", step, STEPS);
        ACCUMULATE_KERNEL_TIME(milliseconds, launches, DIAG_LAUNCH(spread, 1, dim3(NX, NY), plate, next));
        DIAG_CHECK_LAUNCH();
        std::swap(plate, next);
    }
    PRINT_KERNEL_TIME("spread", milliseconds, launches);

    print_cuda_buffer(plate, NX, NY);
    return !diag_export_cuda_npy(plate, NX, NY, "heat.npy");
}
