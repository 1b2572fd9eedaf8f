#pragma once

template <class Real> void blend(Real &upper, Real &lower) {
    const Real exchanged = (lower - upper) / 8;
    upper += exchanged;
    lower -= exchanged;
}
