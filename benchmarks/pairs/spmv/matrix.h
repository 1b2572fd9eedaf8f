// The sparse matrix that both programs work on, in compressed rows.
#pragma once
#include <vector>
#include "harness.h"

struct Csr {
    int n;
    std::vector<int> start, column;
    std::vector<double> value;
};

inline Csr make_matrix(int n) {
    Csr a;
    a.n = n;
    a.start.push_back(0);
    for (int i = 0; i < n; i++) {
        double density = 0.02 + 0.2 * noise(1, i) * noise(2, i);
        for (int j = 0; j < n; j++) {
            if (j != i && noise(3, i * n + j) >= density) continue;
            a.column.push_back(j);
            a.value.push_back(noise(4, i * n + j) - 0.2);
        }
        a.start.push_back(static_cast<int>(a.column.size()));
    }
    return a;
}
