// A periodic 2D view of device memory, and a parallel loop over a 2D range.
#pragma once

struct View {
    double *data;
    int nx, ny;

    __device__ double &operator()(int x, int y) const {
        int column = (x + nx) % nx;
        int row = (y + ny) % ny;
        return data[row * nx + column];
    }
};

inline View make_view(int nx, int ny) {
    View view = {nullptr, nx, ny};
    cudaMalloc(&view.data, sizeof(double) * nx * ny);
    return view;
}

inline void deep_copy(View to, const double *from) {
    cudaMemcpy(to.data, from, sizeof(double) * to.nx * to.ny, cudaMemcpyHostToDevice);
}

inline void deep_copy(double *to, View from) {
    cudaMemcpy(to, from.data, sizeof(double) * from.nx * from.ny, cudaMemcpyDeviceToHost);
}

template <typename Body>
__global__ void for_each_kernel(int nx, int ny, Body body) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < nx && y < ny) body(x, y);
}

template <typename Body>
void parallel_for(int nx, int ny, Body body) {
    dim3 block(8, 4);
    dim3 grid((nx + block.x - 1) / block.x, (ny + block.y - 1) / block.y);
    for_each_kernel<<<grid, block>>>(nx, ny, body);
}
