"""The kernels of Possible-D-SEP.

A skeleton is `(starts, links, back, rows, collides, related)`. Node b's steps are numbered from
`starts[b]`; step s goes to `links[s]`, and `back[s]` is its reverse. `collides[rows[s] + i]` says
whether the edges of s and of b's i-th step may collide at b. `related[a, b]` is true unless the two
were found independent without conditions. `sets` is the evidence's
`(separated, size, start, conditions)`.
"""

import numpy as np

from andrey_core.data.arrays import Array, Bools, Ints
from andrey_core.jit import inline_kernel, plain_kernel, signed, unsigned
from andrey_core.result.evidence import index_of

Arrays = tuple[Array, ...]


@plain_kernel
def find_related(sets: Arrays, related: Bools) -> None:
    separated, size, _, _ = sets
    at = 0
    for a in range(len(related)):
        for b in range(a):
            related[a, b] = related[b, a] = not separated[at] or size[at] > 0
            at += 1


@plain_kernel
def find_collisions(skeleton: Arrays, sets: Arrays, cpdag: Bools) -> None:
    """Fill in `collides`. `cpdag` may be empty."""
    starts, links, _, rows, collides, related = skeleton
    separated, size, start, conditions = sets
    for b in range(len(related)):
        for step in range(starts[b], starts[b + 1]):
            for i in range(starts[b + 1] - starts[b]):
                a, c = signed(links[step]), signed(links[starts[b] + i])
                may = a != c
                if may and len(cpdag) and related[a, c] and not (cpdag[a, c] or cpdag[c, a]):
                    may = not (cpdag[b, a] or cpdag[b, c])
                elif may:
                    at = index_of(a, c)
                    for j in range(start[at], start[at] + size[at] * separated[at]):
                        may &= conditions[j] != b
                collides[rows[step] + i] = may


@plain_kernel
def walk_each(
    skeleton: Arrays, x: int, y: int, sets: Bools, reaching: Bools, queue: Ints, taken: Bools
) -> None:
    """Narrow each set to what collider paths within it reach from x, and say if any goes far.

    `queue` and `taken` have a place for each step, and `queue` one more.
    `taken` is false before and after.
    """
    starts, links, back, rows, collides, related = skeleton
    of_x, of_y, first, last = related[x], related[y], starts[x], starts[x + 1]
    for row in range(len(sets)):
        within, count, done = sets[row], 0, 0
        within[x] = within[y] = False
        for step in range(first, last):
            sibling = False
            for i in range(last - first):
                parent = links[first + i]
                sibling |= collides[rows[step] + i] & within[parent] & of_y[parent]
            if sibling & within[links[step]] & of_y[links[step]]:
                queue[count] = step
                count += 1
        while done < count:
            arrival = back[queue[done]]
            a, b = links[arrival], links[queue[done]]
            to_y, to_x = of_y[b] & ((a == x) | of_y[a]), of_x[a] & of_x[b]
            for i in range(starts[b + 1] - starts[b] if to_x | to_y else 0):
                step = starts[b] + i
                c = links[step]
                go = collides[rows[arrival] + i] & within[c] & ~taken[step]
                go &= to_y & of_y[c] | to_x & of_x[c]
                queue[count], taken[step] = step, taken[step] | go
                count += go
            done += 1
        # The set keeps x's neighbours, which wait in `taken` while it is cleared.
        reaching[row] = False
        for step in range(first, last):
            taken[step] = within[links[step]]
        for node in range(len(within)):
            within[node] = False
        for step in range(first, last):
            within[links[step]], taken[step] = taken[step], False
        for i in range(count):
            reaching[row] |= not within[links[queue[i]]]
            within[links[queue[i]]], taken[queue[i]] = True, False


@inline_kernel
def _bit(node: int) -> np.uint64:
    return np.uint64(1) << np.uint64(node if node < 63 else 63)


@plain_kernel
def sketch(sets: Arrays, out: Array) -> None:
    """Each pair's separating set as bits, of which the last stands for all later nodes too."""
    separated, size, start, conditions = sets
    for at in range(len(out)):
        for i in range(start[at], start[at] + size[at] * separated[at]):
            out[at] |= _bit(conditions[i])


# Most pairs add nothing, and their sketches show that without a walk over their sets.
@plain_kernel
def close_each(
    sets: Arrays, sketches: Array, closed: Bools, rows: Bools, bases: Ints, queue: Ints
) -> None:
    """Add to each row the nodes of its base, and whatever separates any two of its members.

    A base is an earlier row or, for -1, `closed`, to which nothing need be added. `queue` has a
    place for each node, and one more.
    """
    _, size, start, conditions = sets
    n = len(closed)
    for row in range(len(rows)):
        members, base, count = rows[row], closed if bases[row] < 0 else rows[bases[row]], 0
        for node in range(n):
            queue[count] = node
            count += base[node]
        done, absent = count, np.uint64(0)
        for node in range(n):
            queue[count] = node
            count += members[node] & ~base[node]
            members[node] |= base[node]
            absent |= np.uint64(0) if members[node] else _bit(node)
        while done < count < n:
            for other in range(done):
                at = unsigned(index_of(queue[done], queue[other]))
                if not sketches[at] & absent:
                    continue
                for node in conditions[start[at] : start[at] + size[at]]:
                    if not members[node]:
                        members[node], queue[count] = True, node
                        count += 1
                        absent ^= _bit(node) if node < 63 else np.uint64(0)
            done += 1
