// Whoever uses cuDNN through a framework is not told to call cuDNN's C API.
#include "analysis/findings/rules.h"
#include "base/pattern.h"
#include "tests/unit/unit.h"

static size_t rules_that_mention(const char *pattern, const Sender *sender) {
    size_t count = 0;
    for (size_t i = 0; i < rule_count; i++) {
        const char *advice = advice_for(&rules[i].advice, sender);
        count += advice != NULL && pattern_capture(pattern, slice_of(advice), &(Slice){0});
    }
    return count;
}

TEST(no_framework_is_sent_to_the_c_api) {
    const char *c_api = "(?-i)\\bcudnn[A-Z]|\\bCUDNN_(?:DATA|TENSOR)_|_ALGO_";
    assert_true(rules_that_mention(c_api, &(Sender){0}) > 0);
    for (Framework framework = FRAMEWORK_PYTORCH; framework < FRAMEWORKS; framework++) {
        assert_int_equal(rules_that_mention(c_api, &(Sender){.by_calls = framework}), 0);
    }
}

TEST(windows_is_not_sent_to_the_tools_of_linux) {
    const char *linux_tools = "(?-i)\\bLD_|\\blib(?:cudnn|nvrtc)|dmesg";
    assert_true(rules_that_mention(linux_tools, &(Sender){0}) > 0);
    for (Framework framework = FRAMEWORK_UNKNOWN; framework < FRAMEWORKS; framework++) {
        const Sender sender = {.by_calls = framework, .on_windows = true};
        assert_int_equal(rules_that_mention(linux_tools, &sender), 0);
    }
}
