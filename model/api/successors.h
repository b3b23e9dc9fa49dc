// Each function turns the arguments of a function that newer versions of cuDNN dropped into those
// of its successor. The rows of the tables name them.
#pragma once

#include "model/values/edit.h"

ArgumentEdit translate_algorithm_query;
ArgumentEdit translate_rnn_call;
ArgumentEdit translate_rnn_training;
ArgumentEdit translate_rnn_inference;
