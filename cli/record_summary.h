// What `record` says when the program has ended.
#pragma once

#include "record/recorder.h"

void record_summary_write(const Recorder *recorder);
