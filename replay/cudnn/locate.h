// Finds cuDNN and the libraries that belong with it on disk.
#pragma once

#include <glob.h>

#include "base/error.h"
#include "base/text.h"

// `given` is the library, its folder, a Python environment or that environment's interpreter.
bool locate_cudnn(const char *given, Text *path, Error *error);

// Looks among the Python packages of the environment that this program is installed in.
bool locate_cudnn_beside_program(Text *path);

// Looks in the active Python or conda environment, and then in that of the python3 on PATH.
bool locate_cudnn_in_environment(Text *path);

// The first file that matches a shell pattern under `folder`, whose own name is taken literally.
bool locate_file(Slice folder, const char *pattern, Text *path);
// All such files, sorted. Release them with globfree, even if there are none.
bool locate_files(Slice folder, const char *pattern, glob_t *matches);

Slice path_folder(const char *path);
