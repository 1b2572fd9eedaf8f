// Describes this machine's GPUs, on standard output or in the file that is named.
#include <diaggen/device.h>
#include <diaggen/log.h>

int main(int count, char **arguments) {
    if (count > 2) ERROR_EXIT("usage: %s [FILE]", arguments[0]);
    const char *name = count == 2 ? arguments[1] : "standard output";
    FILE *out = count == 2 ? fopen(name, "w") : stdout;
    if (!out) ERROR_EXIT_WITH_ERRNO("cannot open %s", name);
    const cudaError_t status = diag_print_devices(out);
    if (fflush(out) || ferror(out)) ERROR_EXIT_WITH_ERRNO("cannot write %s", name);
    return status != cudaSuccess;
}
