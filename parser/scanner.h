// Cuts the bytes of a log into records, in bounded memory, without parsing their bodies.
#pragma once

#include "parser/listener.h"
#include "parser/source.h"

void scanner_run(Source *source, const ScanListener *listener);
