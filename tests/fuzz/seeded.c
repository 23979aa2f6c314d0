/* Stands in for libFuzzer among the unit tests: feeds a target the same random runs of words each time. */

#include "config/keys.h"
#include "fuzz.h"

#define RUNS 5000
#define MOST_WORDS 8

static const char *const openings[] = {"[Slice a-b]\n", "[Disk a]\nMatchModel=x\n"};
static const char vocabulary[] = "0|1|7|00|18446744073709551615|.|-|%|K|Mi|G|ms|h|infinity|yes|none|a.service|/srv |"
                                 "/a b|rbps=|rlat=|min=|max=|8:0 |psi=|cgroup_disable=|memory|,| |\t|\r|\n|\\|\"|'|#|=|"
                                 "[|]|{|}|é|\xff";

static void test_runs_of_words(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(GStrv) words = g_strsplit(vocabulary, "|", -1);

    for (unsigned run = 0; run < RUNS; run++) {
        KeyId key = g_rand_int_range(random, 0, N_KEYS);
        g_autoptr(GString) input = g_string_new(NULL);

        /* The key's number, or the start of a file. */
        if (run % 2)
            g_string_append_c(input, (char)key);
        else
            g_string_printf(input, "%s%s=", openings[key_section(key) == SECTION_DISK], keys[key].name);
        for (int left = g_rand_int_range(random, 0, MOST_WORDS); left > 0; left--)
            g_string_append(input, words[g_rand_int_range(random, 0, (int)g_strv_length(words))]);
        LLVMFuzzerTestOneInput((const uint8_t *)input->str, input->len);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/runs-of-words", test_runs_of_words);
    return g_test_run();
}
