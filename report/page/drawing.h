// Boxes of text that are joined by arrows, as an SVG element in a page.
#pragma once

#include "report/formats/html.h"
#include "report/page/graph_layout.h"

typedef struct {
    const char *kind; // a class of html.css
    const char *text; // its first line is the heading
} DrawnBox;

// Zeroed, it is empty. The texts have to outlive it.
typedef struct {
    GraphLayout layout;
    VECTOR(DrawnBox) boxes;
    VECTOR(const char *) arrow_labels;
} Drawing;

// Gives the index of the box.
size_t drawing_add_box(Drawing *drawing, const char *kind, const char *text);
// The label is shown at the arrow's head, if several arrows end at that box.
void drawing_add_arrow(Drawing *drawing, size_t from, size_t to, const char *label);
// `description` is for a reader who cannot see the drawing.
void drawing_write(Html *html, Drawing *drawing, const char *description);
void drawing_free(Drawing *drawing);
