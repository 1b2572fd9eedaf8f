// A short vector of doubles with lane-wise arithmetic.
#pragma once

constexpr int LANES = 4;

struct Pack {
    double lane[LANES];

    Pack() = default;
    __device__ Pack(double value) {
        for (int s = 0; s < LANES; s++) lane[s] = value;
    }
};

#define PACK_BINARY(name, expression)                                \
    __device__ inline Pack name(const Pack &a, const Pack &b) {      \
        Pack result;                                                 \
        for (int s = 0; s < LANES; s++) result.lane[s] = expression; \
        return result;                                               \
    }

PACK_BINARY(operator+, a.lane[s] + b.lane[s])
PACK_BINARY(operator-, a.lane[s] - b.lane[s])
PACK_BINARY(operator*, a.lane[s] * b.lane[s])
PACK_BINARY(operator/, a.lane[s] / b.lane[s])
PACK_BINARY(lesser, fmin(a.lane[s], b.lane[s]))
PACK_BINARY(greater, fmax(a.lane[s], b.lane[s]))

__device__ inline Pack root(const Pack &a) {
    Pack result;
    for (int s = 0; s < LANES; s++) result.lane[s] = sqrt(a.lane[s]);
    return result;
}

// Lanes that fall outside the row repeat its end values.
__device__ inline Pack load_clamped(const double *row, int first, int length) {
    Pack result;
    for (int s = 0; s < LANES; s++) result.lane[s] = row[min(max(first + s, 0), length - 1)];
    return result;
}

__device__ inline void store_masked(double *row, int first, int length, const Pack &value) {
    int live = min(LANES, length - first);
    for (int s = 0; s < live; s++) row[first + s] = value.lane[s];
}
