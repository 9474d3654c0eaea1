// Word i becomes i * step + first, so the host knows any sum of words without reading them.
kernel void fill(global uint4 *words, uint step, uint first) {
    uint i = get_global_id(0);
    words[i] = ((uint4)(0, 1, 2, 3) + 4 * i) * step + first;
}

#define TOTAL1(v) (v)
#define TOTAL4(v) (v.x + v.y + v.z + v.w)
#define TOTAL16(v) (TOTAL4(v.lo.lo) + TOTAL4(v.lo.hi) + TOTAL4(v.hi.lo) + TOTAL4(v.hi.hi))

// A work-group reads one run of memory, neighbours side by side, eight vectors an item in each round.
#define SUM(type, width)                                                                  \
    kernel void sum##width(global const type *restrict vectors, global uint *restrict sums, uint rounds) { \
        uint group = get_local_size(0);                                                   \
        uint at = get_group_id(0) * group * rounds * 8 + get_local_id(0);                 \
        type sum = 0;                                                                     \
        _Pragma("unroll 1") for (uint round = 0; round < rounds; round++) {               \
            _Pragma("unroll") for (uint i = 0; i < 8; i++, at += group) sum += vectors[at]; \
        }                                                                                 \
        sums[get_global_id(0)] = TOTAL##width(sum);                                       \
    }

SUM(uint, 1)
SUM(uint4, 4)
SUM(uint16, 16)
