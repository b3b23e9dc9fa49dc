// Cuts the bytes of a log into records, in bounded memory, without parsing their bodies.
#pragma once

#include "parser/input/source.h"
#include "parser/records/listener.h"

void scanner_run(Source *source, const ScanListener *listener);
