// Neighbour counts for CMIknn. A block works on one row, and a thread on one pair of copies of x.
// RANK is the integer type of a rank. No kernel has a barrier or reads what another thread of its
// launch wrote, so running the threads one after another gives the same result.

#define BINS 32
#define LANES 64

struct __align__(2 * sizeof(RANK)) Two { RANK first, second; };
struct __align__(8) Neighbour { int offset, gap; };

__device__ inline void gaps(const RANK* y, const RANK* z, int rows, int dims, int i, int j,
                            int* in_z, int* in_yz) {
    int gap = 0;
    for (int c = 0; c < dims; ++c) {
        const RANK* column = z + (long long)c * rows;
        gap = max(gap, abs(column[j] - column[i]));
    }
    *in_z = gap;
    *in_yz = max(gap, abs(y[j] - y[i]));
}

// copies[row][copy] = x[sources[block][row][lane]], with the sums for each copy's trend.
extern "C" __global__ void gather(const RANK* x, const RANK* sources, const RANK* y,
                                  const int* scores, int rows, int width, RANK* copies,
                                  unsigned long long* moments) {
    const int copy = blockIdx.y * blockDim.x + threadIdx.x;
    if (copy >= width) return;
    const RANK* own = sources + (long long)(copy / LANES) * rows * LANES + copy % LANES;
    long long total = 0, squares = 0;
    for (int row = blockIdx.x; row < rows; row += gridDim.x) {
        const RANK value = x[own[(long long)row * LANES]];
        copies[(long long)row * width + copy] = value;
        const long long product = scores[value] * scores[y[row]];
        total += product;
        squares += product * product;
    }
    atomicAdd(moments + copy, (unsigned long long)total);
    atomicAdd(moments + width + copy, (unsigned long long)squares);
}

// tallies[row of the tile][z or yz][gap + 1] counts the rows at each distance.
extern "C" __global__ void tally(const RANK* y, const RANK* z, int rows, int dims, int first,
                                 int* tallies) {
    int* own = tallies + 2LL * blockIdx.x * (rows + 1);
    for (int j = threadIdx.x; j < rows; j += blockDim.x) {
        int in_z, in_yz;
        gaps(y, z, rows, dims, first + blockIdx.x, j, &in_z, &in_yz);
        atomicAdd(own + in_z + 1, 1);
        atomicAdd(own + rows + 1 + in_yz + 1, 1);
    }
}

// within[..][r] is the number of rows closer than r. Counting the tallies back down to zero
// places each row, and leaves them ready for the next tile.
extern "C" __global__ void place(const RANK* y, const RANK* z, int rows, int dims, int first,
                                 int half_width, const int* within, int* tallies,
                                 Neighbour* sorted) {
    for (int j = threadIdx.x; j < rows; j += blockDim.x) {
        int gap[2];
        gaps(y, z, rows, dims, first + blockIdx.x, j, gap, gap + 1);
        for (int space = 0; space < 2; ++space) {
            const long long start = (2LL * blockIdx.x + space) * (rows + 1);
            const int turn = atomicAdd(tallies + start + gap[space] + 1, -1) - 1;
            const Neighbour neighbour = {j * half_width, gap[space]};
            sorted[start + within[start + gap[space]] + turn] = neighbour;
        }
    }
}

// eps, the k-th distance, is the largest radius with at most k rows strictly inside. Each pass
// counts the distances into BINS bins of a bracket and keeps the bin that holds eps. A thread's
// bins are its own column of shared memory, so no two threads of a warp share a bank.
extern "C" __global__ void __launch_bounds__(THREADS)
count(const Two* __restrict__ copies, const int* __restrict__ within,
      const Neighbour* __restrict__ sorted, const long long* __restrict__ psi, int rows,
      int half_width, int first, int k, unsigned long long* sums) {
    __shared__ COUNT bins[BINS][THREADS][2];
    const int pair = blockIdx.y * THREADS + threadIdx.x, me = threadIdx.x;
    if (pair >= half_width) return;
    const long long start = 2LL * blockIdx.x * (rows + 1);
    const int *within_z = within + start, *within_yz = within_z + rows + 1;
    const Neighbour *near_z = sorted + start, *near_yz = near_z + rows + 1;
    const Two* column = copies + pair;
    const Two centre = column[(first + blockIdx.x) * half_width];

    const int floor = near_yz[k].gap;
    int low[2] = {floor, floor}, shift = 0;
    while ((BINS - 2) << shift < rows - floor) ++shift;
    for (;;) {
        // Bin 0 takes what is below the bracket; the last bin takes what is above it.
        for (int b = 0; b < BINS; ++b) bins[b][me][0] = bins[b][me][1] = 0;
        int found[2] = {0, 0}, inside[2] = {0, 0}, at = 0;
        const int lowest = min(low[0], low[1]), highest = max(low[0], low[1]);
        const int base0 = low[0] - (1 << shift), base1 = low[1] - (1 << shift);
        // Rows come in order of their gap, so a bin is final once the scan has passed its top.
        for (int reach = lowest == floor && highest == floor ? 1 : BINS - 2;; ++reach) {
            const int end = within_yz[min(highest + (reach << shift), rows)];
#pragma unroll 8
            for (; at < end; ++at) {
                const Neighbour other = near_yz[at];
                const Two value = column[other.offset];
                const int a = max(abs(value.first - centre.first), other.gap);
                const int b = max(abs(value.second - centre.second), other.gap);
                ++bins[min(max((a - base0) >> shift, 0), BINS - 1)][me][0];
                ++bins[min(max((b - base1) >> shift, 0), BINS - 1)][me][1];
            }
            for (int side = 0; side < 2; ++side)
                while (found[side] <= reach && inside[side] + (int)bins[found[side]][me][side] <= k)
                    inside[side] += bins[found[side]++][me][side];
            if (max(found[0], found[1]) <= reach) break;
        }
        for (int side = 0; side < 2; ++side) low[side] += (found[side] - 1) << shift;
        if (!shift) break;
        shift = max(shift - 4, 0);
    }

    int k_xz[2] = {0, 0};
    const int end = within_z[max(low[0], low[1])];
#pragma unroll 8
    for (int at = 0; at < end; ++at) {
        const Neighbour other = near_z[at];
        const Two value = column[other.offset];
        k_xz[0] += max(abs(value.first - centre.first), other.gap) < low[0];
        k_xz[1] += max(abs(value.second - centre.second), other.gap) < low[1];
    }
    for (int side = 0; side < 2; ++side) {
        const long long term = psi[within_z[low[side]]] - psi[k_xz[side]] - psi[within_yz[low[side]]];
        atomicAdd(sums + 2 * pair + side, (unsigned long long)term);
    }
}
