// Writes recording.json, which model/job/recording.c reads. It holds no argument of the command and
// no environment variable, since those may be secrets.
#pragma once

#include "record/driver.h"
#include "record/follower.h"
#include "record/program.h"

// Replaces the file in the follower's folder. Returns false, and sets errno, if it cannot.
bool notes_write(const RecordOptions *options, const Program *program, const Driver *driver,
                 const Follower *follower);
