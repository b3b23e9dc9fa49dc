// The page for a ticket: what a log shows, and what a replay of it found.
#pragma once

#include <stdio.h>

#include "replay/verdict/results.h"

typedef struct Ticket Ticket;

// The ticket has to outlive the reading. `plan` is the visitor of a replay, which then gets the
// calls too; or NULL. `origin` is as in an Html.
Ticket *ticket_new(Job *job, const JobVisitor *plan, const char *origin);
JobVisitor ticket_visitor(Ticket *ticket);

// Call this once, after the job has been read. There is one of the `replays` for each library.
// Unless `all` is set, their long lists are cut.
void ticket_write(FILE *out, Ticket *ticket, const Results *replays, size_t replay_count, bool all);
// The ticket may be NULL.
void ticket_free(Ticket *ticket);
