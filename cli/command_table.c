#include "cli/command_table.h"

const Command *const commands[] = {
    &command_summary, &command_dump,   &command_diff,   &command_replay,
    &command_reduce,  &command_export, &command_record, NULL};
