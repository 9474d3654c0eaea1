#include "arithmetic.h"

TURN(int32, uint, 4, int, PLAIN)
TURN(int24, int, 4, int, mad24)
