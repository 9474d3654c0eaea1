// Each launch depends on the last, so one that is lost, repeated or misplaced changes the result.
kernel void advance(global uint *values, uint round) {
    uint i = get_global_id(0);
    values[i] = values[i] * 3u + i + round;
}

// A node of a graph. It stores the sum of two other nodes' values and an amount of its own.
kernel void add_by_value(global uint *values, uint node, uint left, uint right, uint amount) {
    values[node] = values[left] + values[right] + amount;
}

// The same, with the four arguments in device memory, where Kokkos keeps a large functor.
kernel void add_from_memory(global uint *values, global const uint *arguments) {
    values[arguments[0]] = values[arguments[1]] + values[arguments[2]] + arguments[3];
}
