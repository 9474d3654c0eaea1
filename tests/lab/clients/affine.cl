/* The clients' kernel. It is committed as affine.spv too, so that the lab needs no SPIR-V compiler:
   clang-15 -c -O2 -cl-std=CL1.2 -target spir64 -Xclang -no-opaque-pointers -emit-llvm affine.cl
   llvm-spirv-15 affine.bc */
kernel void affine(global uint *values, uint factor) {
    size_t i = get_global_id(0);
    values[i] = values[i] * factor + (uint)i;
}
