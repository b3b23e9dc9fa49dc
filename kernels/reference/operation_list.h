// The operations of a reference program. X(MATMUL, matmul) stands for the constant REF_MATMUL and
// for the file matmul.h, which defines ref_matmul_demand and ref_matmul_element (see step.h).
//
// To add an operation, add its line here and include its file in operations.h. An exported program
// defines a shorter list of its own, and then needs only the files of that list.
#pragma once

#define REF_OPERATIONS(X)                                                                          \
    X(POINTWISE, pointwise)                                                                        \
    X(MATMUL, matmul)                                                                              \
    X(CONVOLUTION, convolution)                                                                    \
    X(TRANSFORM_ERROR, transform_error)                                                            \
    X(AGREEMENT, agreement)                                                                        \
    X(LIST, list)                                                                                  \
    X(RNN_CELL, rnn_cell)                                                                          \
    X(RNN_CELL_GRADIENT, rnn_cell_gradient)                                                        \
    X(RNN_PRODUCT, rnn_product)                                                                    \
    X(CTC_STEP, ctc_step)                                                                          \
    X(SAMPLER, sampler)                                                                            \
    X(WINDOW, window)                                                                              \
    X(WINDOW_GRADIENT, window_gradient)                                                            \
    X(REDUCE, reduce)                                                                              \
    X(SLICE, slice)                                                                                \
    X(RESHAPE, reshape)                                                                            \
    X(CONCAT, concat)                                                                              \
    X(GATHER, gather)                                                                              \
    X(POSITION, position)
