#include <torch/extension.h>

constexpr int WARP = 32;

// Gives every thread of the block the sum of their values.
__device__ float block_sum(float value) {
    __shared__ float partial[WARP];
    for (int offset = WARP / 2; offset > 0; offset /= 2)
        value += __shfl_down_sync(0xffffffff, value, offset);
    __syncthreads();
    if (threadIdx.x % WARP == 0) partial[threadIdx.x / WARP] = value;
    __syncthreads();
    float total = 0;
    for (int warp = 0; warp < blockDim.x / WARP; warp++) total += partial[warp];
    return total;
}

// A block for each row, and a thread for each column.
__global__ void normalise(const at::BFloat16 *input, at::BFloat16 *output) {
    const int element = blockIdx.y * blockDim.x + threadIdx.x;
    const float x = input[element];
    const float mean = block_sum(x) / blockDim.x;
    const float centred = x - mean;
    // The planted bug: with -DBUG=1 this squares x, where the reference squares what is centred.
    const float variance = block_sum(BUG ? x * x : centred * centred) / blockDim.x;
    output[element] = centred * rsqrtf(variance + 1e-5f);
}

torch::Tensor forward(torch::Tensor input) {
    TORCH_CHECK(input.is_contiguous() && input.size(1) % WARP == 0 && input.size(1) <= 1024);
    torch::Tensor output = torch::empty_like(input);
    normalise<<<dim3(1, input.size(0)), input.size(1)>>>(input.data_ptr<at::BFloat16>(),
                                                         output.data_ptr<at::BFloat16>());
    return output;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("forward", &forward); }
