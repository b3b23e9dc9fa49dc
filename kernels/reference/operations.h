// The files of all operations in operation_list.h.
#pragma once

#include "kernels/reference/agreement.h"
#include "kernels/reference/concat.h"
#include "kernels/reference/convolution.h"
#include "kernels/reference/gather.h"
#include "kernels/reference/list.h"
#include "kernels/reference/matmul.h"
#include "kernels/reference/pointwise.h"
#include "kernels/reference/position.h"
#include "kernels/reference/reduce.h"
#include "kernels/reference/reshape.h"
#include "kernels/reference/rnn_cell.h"
#include "kernels/reference/rnn_cell_gradient.h"
#include "kernels/reference/rnn_product.h"
#include "kernels/reference/slice.h"
#include "kernels/reference/transform_error.h"
