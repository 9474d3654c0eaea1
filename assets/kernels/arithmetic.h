// Each lane turns a pair of whole numbers by x += c * y, y += d * x. That is exact in every type, and can be
// undone, so one wrong bit at any step spoils the end. A round is 256 multiply-adds an item.
// `start` holds 1024 values of x, then 1024 of y.
#define PLAIN(a, b, c) ((a) * (b) + (c))
#define TURN(name, scalar, width, factor, multiply_add)                                          \
    kernel void name##_##width(global const scalar##width *start, global scalar##width *end,    \
                               factor c_whole, factor d_whole, uint rounds) {                    \
        uint i = get_global_id(0), kinds = 1024 / width;                                         \
        scalar##width x = start[i % kinds], y = start[kinds + i % kinds];                        \
        scalar##width c = (scalar)c_whole, d = (scalar)d_whole;                                  \
        _Pragma("unroll 1") for (uint round = 0; round < rounds; round++) {                      \
            _Pragma("unroll") for (uint step = 0; step < 128 / width; step++) {                  \
                x = multiply_add(y, c, x);                                                       \
                y = multiply_add(x, d, y);                                                       \
            }                                                                                    \
        }                                                                                        \
        end[i] = x;                                                                              \
    }
