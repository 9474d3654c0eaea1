#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#include "arithmetic.h"

TURN(fp16, half, 4, float, PLAIN)
TURN(fp16, half, 16, float, PLAIN)
