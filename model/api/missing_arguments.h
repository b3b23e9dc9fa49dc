// Each function adds what the log leaves out of a call or descriptor, or prints in another form
// than its setter takes. The rows of the tables name them.
#pragma once

#include "model/values/edit.h"

ArgumentEdit complete_filter;
ArgumentEdit complete_tensor;
ArgumentEdit complete_activation;
ArgumentEdit complete_transform;
ArgumentEdit complete_dropout;
ArgumentEdit complete_transformer;
ArgumentEdit complete_transformer_call;
ArgumentEdit complete_batch_norm_query;
ArgumentEdit complete_set_tensor;
ArgumentEdit complete_lrn_backward;
ArgumentEdit complete_im2col;
ArgumentEdit complete_algorithm_query;
ArgumentEdit complete_reorder;
