#include "arithmetic.h"

TURN(int8, uchar, 4, int, PLAIN)
TURN(int8, uchar, 16, int, PLAIN)
