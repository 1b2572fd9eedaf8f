__kernel void square(__global float *data) {
    const int n = get_global_id(0);
    const float x = data[n];
    data[n] = x * x;
}
