// The rules about error messages that name no cause.
#pragma once

#include "analysis/findings/inquiry.h"

// The usual causes of an error that only the console shows. It is tried last, since any other cause
// is better founded.
Check check_usual_causes;
Check check_frontend_refusal, check_engines_disagree, check_harmless_message, check_switched_off;
