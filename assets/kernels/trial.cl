// Each launch depends on the last, so one that is lost, repeated or misplaced changes the result.
kernel void advance(global uint *values, uint round) {
    uint i = get_global_id(0);
    values[i] = values[i] * 3u + i + round;
}
