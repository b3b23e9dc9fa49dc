// What a call does with a buffer, and what the buffer has to hold.
#pragma once

typedef enum {
    ROLE_INPUT,
    ROLE_OUTPUT,
    ROLE_UPDATE, // read and written
    ROLE_WORKSPACE,
    ROLE_STATE_OUT,    // written for a later backward call
    ROLE_STATE_IN,     // read from an earlier forward call
    ROLE_STATE_UPDATE, // both
} Role;

typedef enum {
    CONTENT_ANY,
    CONTENT_POSITIVE, // variances, scales, probabilities
    CONTENT_ZERO,
    CONTENT_PEER_SUMS, // what the other GPUs of a batch norm would have sent
    CONTENT_INDEX,     // lengths, offsets and indexes, which have to stay in range
} Content;
