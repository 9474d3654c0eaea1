#include "arithmetic.h"

TURN(fp32, float, 4, PLAIN)
TURN(fp32, float, 16, PLAIN)
