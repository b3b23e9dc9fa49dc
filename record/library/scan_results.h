// Puts what a call's scans have found into the log and into files.
#pragma once

#include "record/library/scanner.h"

// For a call that has no index data on the device. `arrays` is from scan_copy_host_arrays.
void scan_results_save_host_arrays(CallNumber call, const CallLayout *layout, const Text *arrays);
// This may come once the call is running. It does its work only once.
void scan_results_save_index(CallScan *scan);
// This may come once the slot's progress is CALL_SCANNED.
void scan_results_collect(CallScan *scan);
