// Decides in which order the logs of a folder or an archive are read.
#pragma once

#include "parser/input/input.h"

// Takes out each file that continues a packed log of the list, and links it to that log. Gives the
// number of logs that remain.
size_t logs_join_continuations(Input **logs, size_t count);

// Puts the logs of one archive, which are in the order of its members, in the order of their names.
// They stay as they are if that would take too long, because each step backwards reads the archive
// again. `pass_bytes` is the work of reading it once. False if continuations make both orders slow.
bool logs_order_members(Input **logs, size_t count, uint64_t pass_bytes);
