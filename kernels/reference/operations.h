// The files of all operations in operation_list.h.
#pragma once

#include "kernels/reference/concat.h"
#include "kernels/reference/convolution.h"
#include "kernels/reference/gather.h"
#include "kernels/reference/matmul.h"
#include "kernels/reference/pointwise.h"
#include "kernels/reference/position.h"
#include "kernels/reference/reduce.h"
#include "kernels/reference/reshape.h"
#include "kernels/reference/slice.h"
#include "kernels/reference/transform_error.h"
