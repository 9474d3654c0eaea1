// Fills a large matrix from a few rows.
kernel void repeat(global const uint4 *pattern, uint length, global uint4 *whole) {
    uint i = get_global_id(0);
    whole[i] = pattern[i % length];
}

// Eight 4-bit weights times eight 8-bit inputs, each in 16 bits. One multiplication gives two products in
// its upper half. The sum of two of these cannot carry out of either half.
static uint eight_products(uint weights, uint4 inputs) {
    const uint two = 0x000F000F;
    return (weights & two) * inputs.x + (weights >> 4 & two) * inputs.y + (weights >> 8 & two) * inputs.z +
           (weights >> 12 & two) * inputs.w;
}

static uint block_product(uint4 weights, uint4 a, uint4 b, uint4 c, uint4 d) {
    return ((eight_products(weights.x, a) + eight_products(weights.y, b)) >> 16) +
           ((eight_products(weights.z, c) + eight_products(weights.w, d)) >> 16);
}

// One layer: a square matrix times a vector. As in llama.cpp's Q4_0, a block is 32 weights and a 16-bit scale.
// The scales are whole numbers, so the result is exact. A work-group, of at most 256, takes four rows.
kernel void layer(global const uint4 *restrict weights, global const ushort *restrict scales,
                  global const uint4 *restrict inputs, global ushort *restrict outputs, uint blocks) {
    local uint4 partial[256];
    uint item = get_local_id(0), group = get_local_size(0), row = get_group_id(0) * 4;
    uint4 sums = 0;
    for (uint block = item; block < blocks; block += group) {
        uint at = row * blocks + block;
        uint4 w0 = weights[at], w1 = weights[at + blocks];
        uint4 w2 = weights[at + 2 * blocks], w3 = weights[at + 3 * blocks];
        uint4 scale = (uint4)(scales[at], scales[at + blocks], scales[at + 2 * blocks], scales[at + 3 * blocks]);
        uint4 a = inputs[block], b = inputs[block + blocks];
        uint4 c = inputs[block + 2 * blocks], d = inputs[block + 3 * blocks];
        sums += scale * (uint4)(block_product(w0, a, b, c, d), block_product(w1, a, b, c, d),
                                block_product(w2, a, b, c, d), block_product(w3, a, b, c, d));
    }
    partial[item] = sums;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint mine = item; mine < 4; mine += group) {
        uint sum = 0;
        for (uint other = 0; other < group; other++) sum += ((local uint *)partial)[other * 4 + mine];
        // Back to 8 bits, with every bit of the sum counting.
        outputs[row + mine] = (sum + row + mine) % 251;
    }
}
