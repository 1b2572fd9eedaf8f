#include <blend.h>

extern "C" void mix(double *field, int columns, int levels) {
    for (int cell = 0; cell < columns * (levels - 1); cell++)
        blend(field[cell], field[cell + columns]);
}
