// The kernels behind the samples. Each has one plain bottleneck.

// A polynomial in double precision: on a consumer GPU the FP64 unit is the limit.
extern "C" __global__ void fp64_polynomial(const double *in, double *out, int terms) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double x = in[i], sum = 1.0;
#pragma unroll 1
    for (int term = 0; term < terms; term += 4)
        sum = fma(fma(fma(fma(sum, x, 0.5), x, 0.25), x, 0.125), x, 1.0);
    out[i] = sum;
}

// Four independent tensor-core products in a loop.
extern "C" __global__ void hmma_loop(const uint4 *in, float4 *out, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    uint4 a = in[i];
    float4 c[4];
    for (int tile = 0; tile < 4; ++tile) c[tile] = make_float4(tile, tile, tile, tile);
#pragma unroll 1
    for (int round = 0; round < rounds; ++round)
        for (int tile = 0; tile < 4; ++tile)
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%4,%5}, {%0,%1,%2,%3};"
                         : "+f"(c[tile].x), "+f"(c[tile].y), "+f"(c[tile].z), "+f"(c[tile].w)
                         : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w));
    out[i] = make_float4(c[0].x, c[1].y, c[2].z, c[3].w);
}

// Odd and even lanes run different loops, so each warp runs both, half empty.
extern "C" __global__ void divergent_loops(const float *in, float *out, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[i];
    if (threadIdx.x & 1) {
#pragma unroll 1
        for (int round = 0; round < rounds; ++round) x = __sinf(x) + 1.0f;
    } else {
#pragma unroll 1
        for (int round = 0; round < rounds; ++round) x = x * x - 0.5f;
    }
    out[i] = x;
}

// A running sum through shared memory, with two barriers in each round.
extern "C" __global__ void barrier_scan(const float *in, float *out, int rounds) {
    __shared__ float cells[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[i];
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
        cells[threadIdx.x] = x;
        __syncthreads();
        x += cells[(threadIdx.x - (1 << round)) & 255];
        __syncthreads();
    }
    out[i] = x;
}
