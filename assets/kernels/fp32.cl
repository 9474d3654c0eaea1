#include "arithmetic.h"

TURN(fp32, float, 4, float, PLAIN)
TURN(fp32, float, 16, float, PLAIN)
