// The same model in CUDA, with a fault that only shows once some ice melts.
// Usage: port [WIDTH [STEPS]]
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

__global__ void thaw(int width, float sun, const float *albedo, const float *old, float *heat,
                     float *ice) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= width) return;
    int here = y * width + x;
    float centre = old[here];
    float around = old[y * width + max(x - 1, 0)] + old[y * width + min(x + 1, width - 1)]
                   + old[max(y - 1, 0) * width + x] + old[min(y + 1, width - 1) * width + x];
    float warmed = centre + 0.01f * (around - 4.0f * centre);
    warmed += sun * (1.0f - albedo[here]);
    if (warmed > 273.15f && ice[here] > 0.0f) {
        float melted = 0.25f * (warmed - 273.15f);
        ice[here] += melted;
        warmed -= 3.0f * melted;
    }
    heat[here] = warmed;
}

static float *upload(const std::vector<float> &values) {
    float *copy;
    cudaMalloc(&copy, values.size() * sizeof(float));
    cudaMemcpy(copy, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
    return copy;
}

int main(int count, char **words) {
    int width = count > 1 ? atoi(words[1]) : 256, steps = count > 2 ? atoi(words[2]) : 100;
    int cells = width * width;
    std::vector<float> albedo(cells), ice(cells), heat(cells);
    for (int cell = 0; cell < cells; cell++) {
        albedo[cell] = 0.3f + 0.6f * (rand() % 10007) / 10007;
        ice[cell] = 20.0f + rand() % 997 / 100.0f;
        heat[cell] = 253.0f + rand() % 1009 / 500.0f;
    }
    float *d_albedo = upload(albedo), *d_ice = upload(ice);
    float *d_old = upload(heat), *d_heat = upload(heat);
    dim3 block(32, 4), grid((width + 31) / 32, (width + 3) / 4);
    for (int step = 0; step < steps; step++) {
        thaw<<<grid, block>>>(width, 42.0f / steps, d_albedo, d_old, d_heat, d_ice);
        std::swap(d_old, d_heat);
    }
    cudaMemcpy(ice.data(), d_ice, cells * sizeof(float), cudaMemcpyDeviceToHost);
    double total = 0;
    for (float each : ice) total += each;
    printf("mean ice %.6f\n", total / cells);
    return 0;
}
