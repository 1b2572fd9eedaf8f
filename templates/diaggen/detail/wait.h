/* Waits for a GPU, as cudaDeviceSynchronize does, but leaves a stream capture valid. */
#ifndef DIAG_WAIT_H
#define DIAG_WAIT_H

/* While one of these lives, the thread may make the calls that a capture forbids. */
class diag_outside_capture {
public:
    diag_outside_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
    diag_outside_capture(const diag_outside_capture &) = delete;
    ~diag_outside_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

private:
    cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/* No call tells whether any stream is being captured, and synchronising the device would spoil one
 * that is. Freeing memory waits for the same work, and does not. */
inline cudaError_t diag_wait_for_device() {
    const diag_outside_capture allowed;
    void *memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, 1);
    if (status == cudaSuccess) return cudaFree(memory);
    if (status != cudaErrorMemoryAllocation) return status;
    cudaGetLastError(); /* the program did not make this one */
    return cudaDeviceSynchronize();
}

#endif
