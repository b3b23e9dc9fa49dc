// How the sizes of an attention graph go together, where its operations alone do not tell.
#pragma once

#include "replay/search/shapes.h"

// Relates the batch, the heads, the lengths and the pages, and gives those axes their names. Call
// it before the rules of the single operations.
void attention_relate(Shapes *shapes);
// Whether attention_relate has said all about the operation's sizes.
bool attention_covers(const Shapes *shapes, const GraphNode *node);
// Ties the two lengths if the graph may rely on their being equal. Call it after those rules.
void attention_tie_lengths(Shapes *shapes);
