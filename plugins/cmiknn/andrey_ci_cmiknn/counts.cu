// Neighbour counts for CMIknn. A block works on one row, and a thread on one pair of copies of x.
// RANK is the integer type of a rank. No kernel has a barrier or reads what another thread of its
// launch wrote, so running the threads one after another gives the same result.

#define BITS 5
#define BINS (1 << BITS)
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
// values[value + 1][copy] counts the rows that hold each value.
extern "C" __global__ void gather(const RANK* x, const RANK* sources, const RANK* y,
                                  const int* scores, int rows, int width, RANK* copies,
                                  int* values, unsigned long long* moments) {
    const int copy = blockIdx.y * blockDim.x + threadIdx.x;
    if (copy >= width) return;
    const RANK* own = sources + (long long)(copy / LANES) * rows * LANES + copy % LANES;
    long long total = 0, squares = 0;
    for (int row = blockIdx.x; row < rows; row += gridDim.x) {
        const RANK value = x[own[(long long)row * LANES]];
        copies[(long long)row * width + copy] = value;
        atomicAdd(values + (value + 1LL) * width + copy, 1);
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

// The radius that would hold k rows if x were independent of y and z.
__device__ inline int expected_radius(const int* within_yz, int rows, int k, int x) {
    int low = 0;
    for (int high = rows; high - low > 1;) {
        const int r = (low + high) / 2, in_x = min(x + r, rows) - max(x - r + 1, 0);
        if ((long long)within_yz[r] * in_x <= (long long)k * rows) low = r; else high = r;
    }
    return low;
}

// eps, the k-th distance, is the largest radius with at most k rows strictly inside. Each pass
// counts the distances into BINS bins of a window, and one more on either side. The next window is
// the bin that holds eps or, if eps lay outside, a wider one. A thread's bins are its own column
// of shared memory, so no two threads of a warp share a bank.
extern "C" __global__ void __launch_bounds__(THREADS)
count(const Two* __restrict__ copies, const int* __restrict__ below, const int* __restrict__ within,
      const Neighbour* __restrict__ sorted, const long long* __restrict__ psi, int rows,
      int half_width, int first, int k, unsigned long long* sums) {
    __shared__ int bins[BINS + 2][2][THREADS];
    const int pair = blockIdx.y * THREADS + threadIdx.x, me = threadIdx.x;
    if (pair >= half_width) return;
    const long long start = 2LL * blockIdx.x * (rows + 1);
    const int *within_z = within + start, *within_yz = within_z + rows + 1;
    const Neighbour *near_z = sorted + start, *near_yz = near_z + rows + 1;
    const Two* column = copies + pair;
    const Two both = column[(first + blockIdx.x) * half_width];
    const int centre[2] = {both.first, both.second}, floor = near_yz[k].gap;

    // Chance moves eps by a fraction of the square root of the rows.
    int low[2], shift[2] = {0, 0};
    while ((long long)(BINS << shift[0]) * (BINS << shift[0]) < 6LL * rows) shift[1] = ++shift[0];
    for (int side = 0; side < 2; ++side) {
        const int guess = expected_radius(within_yz, rows, k, centre[side]);
        low[side] = max(guess - (BINS / 2 << shift[side]), floor);
    }
    for (bool done = false; !done;) {
        for (int b = 0; b < BINS + 2; ++b) bins[b][0][me] = bins[b][1][me] = 0;
        const int base0 = low[0] - (1 << shift[0]), base1 = low[1] - (1 << shift[1]);
        const int top = max(low[0] + (BINS << shift[0]), low[1] + (BINS << shift[1]));
        const int end = within_yz[min(top, rows)];
#pragma unroll 8
        for (int at = 0; at < end; ++at) {
            const Neighbour other = near_yz[at];
            const Two value = column[other.offset];
            const int a = max(abs(value.first - centre[0]), other.gap);
            const int b = max(abs(value.second - centre[1]), other.gap);
            atomicAdd(&bins[max(min((a - base0) >> shift[0], BINS + 1), 0)][0][me], 1);
            atomicAdd(&bins[max(min((b - base1) >> shift[1], BINS + 1), 0)][1][me], 1);
        }
        done = true;
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            int found = 0;
            for (int inside = 0; found <= BINS; ++found)
                if ((inside += bins[found][side][me]) > k) break;
            if (found == 0) {
                shift[side] += 2;
                low[side] = max(low[side] - (BINS << shift[side]), floor);
                done = false;
            } else {
                low[side] += (found - 1) << shift[side];
                done &= found <= BINS && !shift[side];
                shift[side] = found > BINS ? shift[side] + 2 : max(shift[side] - BITS, 0);
            }
        }
    }

    // k_xz counts a prefix of the rows by their distance in z or, if that is shorter, takes a
    // suffix from the count in x alone. The choice is the whole block's, so that warps stay together.
    int k_xz[2] = {0, 0};
    if (within_z[expected_radius(within_yz, rows, k, rows / 2)] < rows / 2) {
        const int end = within_z[max(low[0], low[1])];
#pragma unroll 8
        for (int at = 0; at < end; ++at) {
            const Neighbour other = near_z[at];
            const Two value = column[other.offset];
            k_xz[0] += max(abs(value.first - centre[0]), other.gap) < low[0];
            k_xz[1] += max(abs(value.second - centre[1]), other.gap) < low[1];
        }
    } else {
        for (int side = 0; side < 2; ++side) {
            const int* own = below + 2 * pair + side;
            k_xz[side] = own[2LL * half_width * min(centre[side] + low[side], rows)] -
                         own[2LL * half_width * max(centre[side] - low[side] + 1, 0)];
        }
        const int end = within_z[min(low[0], low[1])];
#pragma unroll 8
        for (int at = rows - 1; at >= end; --at) {
            const Neighbour other = near_z[at];
            const Two value = column[other.offset];
            k_xz[0] -= abs(value.first - centre[0]) < low[0] && other.gap >= low[0];
            k_xz[1] -= abs(value.second - centre[1]) < low[1] && other.gap >= low[1];
        }
    }
    for (int side = 0; side < 2; ++side) {
        const int eps = low[side];
        const long long term = psi[within_z[eps]] - psi[k_xz[side]] - psi[within_yz[eps]];
        atomicAdd(sums + 2 * pair + side, (unsigned long long)term);
    }
}
