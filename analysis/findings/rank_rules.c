#include "analysis/findings/rank_rules.h"

bool check_rank_stopped(const Inquiry *inquiry) {
    const Ranks *ranks = &inquiry->summary->ranks;
    const Rank *first = NULL;
    size_t stopped = 0;
    for (size_t i = 0; i < ranks->list.count; i++) {
        const Rank *rank = &ranks->list.items[i];
        if (rank->stopped_early &&
            (stopped++ == 0 || strcmp(rank->last_time, first->last_time) < 0)) {
            first = rank;
        }
    }
    if (first == NULL) {
        return false;
    }
    const Rank *peer = &ranks->list.items[first->peer];
    Text text = {0};
    text_add(&text, "The log of ");
    rank_format(&text, first);
    text_printf(&text, " stops after %s computing call%s, but ",
                figure_count(first->computing_calls).text, plural(first->computing_calls));
    rank_format(&text, peer);
    text_printf(&text, " makes %s", figure_count(peer->computing_calls).text);
    double silence = 0;
    if (rank_silence(first, peer, &silence) && silence > 0) {
        text_printf(&text, " and goes on for another %.3f s", silence);
    }
    text_add(&text, ". It may have died or hung, or its log may be cut.");
    if (stopped > 1) {
        text_printf(&text, " It is the first of %zu ranks that stop early.", stopped);
    }
    inquiry->finding->place = first->last_call;
    say(inquiry, "%s", text_string(&text));
    text_free(&text);
    return true;
}
