#include "arithmetic.h"

TURN(int8, uchar, 4, PLAIN)
TURN(int8, uchar, 16, PLAIN)
