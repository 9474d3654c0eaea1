// product = left' * right, with both inputs stored depth by depth. A square work-group, of side at most 16,
// copies tiles to local memory, and each item keeps 4 x 8 results in registers.
#define DEPTH 16

kernel void multiply(global const float4 *restrict left, global const float4 *restrict right,
                     global float4 *restrict product, uint depth) {
    local float4 left_tile[DEPTH][16], right_tile[DEPTH][2][16];
    uint x = get_local_id(0), y = get_local_id(1), side = get_local_size(0);
    uint left_pitch = get_global_size(1), pitch = get_global_size(0) * 2;
    uint top = get_group_id(1) * side, first = get_group_id(0) * side * 2;
    float8 row0 = 0, row1 = 0, row2 = 0, row3 = 0;
    for (uint start = 0; start < depth; start += DEPTH) {
        for (uint k = y; k < DEPTH; k += side) {
            left_tile[k][x] = left[(start + k) * left_pitch + top + x];
            right_tile[k][0][x] = right[(start + k) * pitch + first + x];
            right_tile[k][1][x] = right[(start + k) * pitch + first + side + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint k = 0; k < DEPTH; k++) {
            float4 a = left_tile[k][y];
            float8 b = (float8)(right_tile[k][0][x], right_tile[k][1][x]);
            row0 += a.x * b;
            row1 += a.y * b;
            row2 += a.z * b;
            row3 += a.w * b;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    global float4 *out = product + (top + y) * 4 * pitch + first + x;
    out[0] = row0.lo, out[side] = row0.hi;
    out[pitch] = row1.lo, out[pitch + side] = row1.hi;
    out[2 * pitch] = row2.lo, out[2 * pitch + side] = row2.hi;
    out[3 * pitch] = row3.lo, out[3 * pitch + side] = row3.hi;
}
