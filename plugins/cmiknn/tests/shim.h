// Just enough of CUDA to build counts.cu for the host and run its threads one after another.
#include <algorithm>
#include <cstdlib>
#include <utility>
using std::abs;
using std::max;
using std::min;

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)
#define __align__(n) alignas(n)

struct Dim { int x, y; };
static Dim gridDim, blockDim, blockIdx, threadIdx;

template <class T> T atomicAdd(T* at, T value) { T old = *at; *at += value; return old; }

template <class... A, size_t... I>
void call(void (*kernel)(A...), long long* args, std::index_sequence<I...>) {
    kernel((A)args[I]...);
}

template <class... A> void run(void (*kernel)(A...), long long* shape, long long* args) {
    gridDim = {(int)shape[0], (int)shape[1]};
    blockDim = {(int)shape[2], 1};
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y)
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x)
            for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x)
                call(kernel, args, std::index_sequence_for<A...>());
}

#define LAUNCHER(name) \
    extern "C" void launch_##name(long long* shape, long long* args) { run(name, shape, args); }
