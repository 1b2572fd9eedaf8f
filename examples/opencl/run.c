/* Runs one kernel, which takes one buffer of floats, on the first OpenCL device.
 * usage: run SOURCE KERNEL WIDTH HEIGHT BUILD_OPTIONS */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static void require(cl_int status, const char *what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with OpenCL error %d\n", what, status);
    exit(1);
}

static const char *read_source(const char *path) {
    static char text[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file || fread(text, 1, sizeof text, file) == sizeof text) {
        fprintf(stderr, "cannot read %s, or it is over a megabyte\n", path);
        exit(1);
    }
    fclose(file);
    return text;
}

static cl_program build(cl_context context, cl_device_id device, const char *path,
                        const char *options) {
    static char log[1 << 16];
    const char *source = read_source(path);
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    require(status, "loading the source");
    status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    if (status != CL_SUCCESS) fputs(log, stderr);
    require(status, "building");
    return program;
}

int main(int argc, char **argv) {
    if (argc != 6) {
        fputs("usage: run SOURCE KERNEL WIDTH HEIGHT BUILD_OPTIONS\n", stderr);
        return 2;
    }
    const size_t size[2] = {strtoul(argv[3], NULL, 10), strtoul(argv[4], NULL, 10)};
    const size_t count = size[0] * size[1];
    float *data = malloc(count * sizeof *data);
    for (size_t index = 0; index < count; index++) data[index] = 0.25f * (float)index;

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    require(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "making a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    require(status, "making a queue");
    cl_kernel kernel = clCreateKernel(build(context, device, argv[1], argv[5]), argv[2], &status);
    require(status, "finding the kernel");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                   count * sizeof *data, data, &status);
    require(status, "making the buffer");

    require(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "passing the buffer");
    require(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL), "launching");
    require(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof *data, data, 0, NULL,
                                NULL), "running");
    require(clFinish(queue), "finishing");
    double sum = 0;
    for (size_t index = 0; index < count; index++) sum += data[index];
    printf("sum %.17g\n", sum);
    free(data);
    return 0;
}
