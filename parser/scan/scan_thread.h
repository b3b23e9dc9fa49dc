// Reads, unpacks and scans a log on a second thread, while the calling thread deals with the
// records.
#pragma once

#include "parser/scan/scanner.h"

// Works like scanner_run: the listener is called on this thread, and in the same order.
void scan_thread_run(Source *source, const ScanListener *listener);
