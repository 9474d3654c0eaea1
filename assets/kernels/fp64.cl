#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#include "arithmetic.h"

TURN(fp64, double, 4, double, PLAIN)
TURN(fp64, double, 16, double, PLAIN)
