// The tensor names and the sequence lengths that cudnn-frontend's log gives for an operation.
#pragma once

#include "analysis/summary/summary.h"
#include "report/formats/json.h"
#include "report/formats/page.h"

void frontend_write_text(Page *page, const Summary *summary, bool all);
// Adds `frontend_tensors` to the object of an operation, if the frontend's log has its graph.
void json_add_frontend_tensors(cJSON *object, const Job *job, const Problem *problem);
