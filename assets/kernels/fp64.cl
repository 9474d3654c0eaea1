#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#include "arithmetic.h"

TURN(fp64, double, 4, PLAIN)
TURN(fp64, double, 16, PLAIN)
