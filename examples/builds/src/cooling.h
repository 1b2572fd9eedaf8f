#ifndef COOLING_H
#define COOLING_H
#include <diaggen/emu.h>

enum { CELLS = 8 };

__device__ float cooled(float temperature);
void launch_cooling(float *temperatures);
#endif
