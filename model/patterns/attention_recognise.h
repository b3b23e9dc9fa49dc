// Recognises attention in a graph by its wiring, however the graph spells it.
#pragma once

#include "model/patterns/attention.h"
#include "model/patterns/wiring.h"

// NULL unless the graph is one attention, forward or backward. It takes time in proportion to the
// size of the graph, and changes the marks of the wiring.
const Attention *attention_recognise(Wiring *wiring, Arena *arena);
