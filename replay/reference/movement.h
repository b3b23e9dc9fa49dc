// Lowers the graph operations that only move data.
#pragma once

#include "replay/reference/node.h"

void lower_reshape(Node node);
void lower_transpose(Node node);
void lower_slice(Node node);
void lower_concat(Node node);
void lower_paged_cache_load(Node node);

// The keys or values (batch, heads, length, size) that a page table (batch, 1, pages, 1) picks from
// a container (blocks, heads, block length, size).
RefId build_paged_load(Builder *builder, RefId container, RefId table, int64_t length);
