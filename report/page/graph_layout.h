// Places the boxes of a directed graph in rows, so that its arrows point down and seldom cross.
#pragma once

#include "base/memory.h"

typedef struct {
    double width, height;
    // The rest is set by the layout.
    double x, y; // of its centre
    size_t row;
} LayoutBox;

typedef struct {
    size_t from, to;
    // Set by the layout. An arrow that passes rows keeps an empty box free in each of them.
    size_t first_gap, gap_count;
} LayoutArrow;

typedef struct {
    VECTOR(LayoutBox) boxes; // the layout adds the gaps to them
    VECTOR(LayoutArrow) arrows;
    double width, height;
} GraphLayout;

// The graph may have cycles. An arrow that closes one points up.
void graph_layout_arrange(GraphLayout *layout);
void graph_layout_free(GraphLayout *layout);
