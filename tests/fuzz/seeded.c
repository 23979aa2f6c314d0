/* Stands in for libFuzzer among the unit tests: feeds a target the same random runs of words each time. */

#include "config/keys.h"
#include "fuzz.h"

#define RUNS 5000
#define MOST_WORDS 8

static const char *const openings[] = {
    [SECTION_TARGET] = "[Slice a-b]\n",
    [SECTION_DISK] = "[Disk a]\nMatchModel=x\n",
    [SECTION_HOST] = "[Host]\n",
    [SECTION_NOTIFY] = "[Notify]\n",
};
static const char vocabulary[] = "0|1|7|00|18446744073709551615|.|-|%|K|Mi|G|ms|h|infinity|yes|none|a.service|/srv |"
                                 "/a b|rbps=|rlat=|min=|max=|8:0 |psi=|cgroup_disable=|memory|,| |\t|\r|\n|\\|\"|'|#|=|"
                                 "rios=|wios=|rbytes=|cost.usage=|jobs|observe|;|>|[|]|{|}|é|\xff";

/* Random words would hardly ever line up as an io.stat line or a fio report. So these are given, with a gap at each @.
 */
static const char *const forms[] = {
    "8:0 rbytes=@ wbytes=@ rios=@ wios=@ cost.usage=@\n",
    "@8:16 8:0 rios=@\n8:0 wios=@",
    "{\"jobs\":@}",
    "{\"jobs\":[@]}\n@",
    "{\"jobs\":[{\"error\":@,\"read\":@,\"usr_cpu\":@}]}",
    "{\"jobs\":[{\"write\":{\"runtime\":@,\"total_ios\":@,\"io_bytes\":@}}]}",
    "{\"jobs\":[{\"read\":{\"runtime\":1000,\"lat_ns\":{\"bins\":@}}}]}",
    "{\"jobs\":[{\"read\":{\"runtime\":@,\"lat_ns\":{\"bins\":{\"@\":@,\"7\":@}}}}]}",
};
static const char fillings[] = "0|1|7|-1|0.5|1e999|18446744073709551615|18446744073709551616|null|true|\"x\"|[]|{}|";

static const char *pick(GRand *random, GStrv words) {
    return words[g_rand_int_range(random, 0, (int)g_strv_length(words))];
}

static void test_filled_forms(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(GStrv) words = g_strsplit(fillings, "|", -1);

    for (unsigned run = 0; run < RUNS; run++) {
        g_autoptr(GString) input = g_string_new(forms[run % G_N_ELEMENTS(forms)]);

        while (strchr(input->str, '@'))
            g_string_replace(input, "@", pick(random, words), 1);
        LLVMFuzzerTestOneInput((const uint8_t *)input->str, input->len);
    }
}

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
            g_string_printf(input, "%s%s=", openings[key_section(key)], keys[key].name);
        for (int left = g_rand_int_range(random, 0, MOST_WORDS); left > 0; left--)
            g_string_append(input, pick(random, words));
        LLVMFuzzerTestOneInput((const uint8_t *)input->str, input->len);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/runs-of-words", test_runs_of_words);
    g_test_add_func("/filled-forms", test_filled_forms);
    return g_test_run();
}
