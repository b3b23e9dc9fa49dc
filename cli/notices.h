// The licences of the program and of the libraries that are compiled into it.
#pragma once

#include <stdio.h>

void notices_write(FILE *out);
