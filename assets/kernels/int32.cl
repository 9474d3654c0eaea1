#include "arithmetic.h"

TURN(int32, uint, 4, PLAIN)
TURN(int24, int, 4, mad24)
