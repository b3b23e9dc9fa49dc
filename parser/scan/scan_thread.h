// Reads, unpacks and scans on a second core, while this one deals with the records.
#pragma once

#include "parser/scan/scanner.h"

// As scanner_run: the listener is called on this thread, and in the same order. It may ask the
// source for its position meanwhile.
void scan_thread_run(Source *source, const ScanListener *listener);
