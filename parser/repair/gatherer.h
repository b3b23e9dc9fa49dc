// Puts records together from lines that are prefixed, interleaved, mixed with other output or
// damaged, and hands them on in the order of their headers. Only when too many records wait behind
// one that is still being written do they overtake it; each writer's records stay in order.
#pragma once

#include "parser/records/listener.h"
#include "parser/repair/common_line.h"

typedef struct Gatherer Gatherer;

Gatherer *gatherer_new(const ScanListener *listener);
void gatherer_add_line(Gatherer *gatherer, uint64_t number, Slice line);
// The fast path: consumes lines as long as common_line_take can read them, and gives their count.
// `number` is that of the first. The result is the same as from gatherer_add_line.
uint64_t gatherer_take_common_lines(Gatherer *gatherer, uint64_t number, Slice *cursor);
void gatherer_add_nul_bytes(Gatherer *gatherer, uint64_t line, uint64_t count);
// Call this where part of the log is missing. It ends every open record and reports damage.
void gatherer_add_hole(Gatherer *gatherer, uint64_t line, const char *message);

// Whether the gatherer holds no record. Only then may the scanner deliver a record by itself
// without breaking the order.
bool gatherer_is_idle(const Gatherer *gatherer);
// Returns the number for a record that the scanner delivers by itself.
uint64_t gatherer_count_header(Gatherer *gatherer);
// Whether the listener has asked to stop.
bool gatherer_is_stopped(const Gatherer *gatherer);
// Hands on what is left, and frees the gatherer.
void gatherer_finish(Gatherer *gatherer);
