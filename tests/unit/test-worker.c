#include <signal.h>

#include "loop/worker.h"
#include "support.h"

typedef struct Scene {
    sd_event *event;
    Workers *workers;
    GString *results;
} Scene;

static Scene scene_new(WorkOrder order) {
    Scene scene = {.results = g_string_new(NULL)};

    g_assert_cmpint(sd_event_new(&scene.event), >=, 0);
    scene.workers = workers_new(scene.event, order);
    return scene;
}

static void scene_clear(Scene *scene) {
    workers_free(scene->workers);
    sd_event_unref(scene->event);
    g_string_free(scene->results, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

static GVariant *obey(GVariant *order) {
    const char *text = g_variant_get_string(order, NULL);

    if (streq(text, "hang"))
        pause();
    if (streq(text, "die"))
        raise(SIGKILL);
    if (streq(text, "slow"))
        g_usleep(200 * USEC_PER_MSEC);
    return g_variant_new_string(text);
}

static void note_result(void *results, GVariant *result) {
    g_string_append_printf(results, "%s;", result ? g_variant_get_string(result, NULL) : "died");
}

static void submit(Scene *scene, const char *order, Work **slot) {
    static const WorkType type = {obey, note_result};

    work_submit(scene->workers, &type, g_variant_new_string(order), scene->results, slot);
}

static void assert_results(Scene *scene, const char *expected) {
    while (scene->results->len < strlen(expected))
        g_assert_cmpint(sd_event_run(scene->event, 20 * USEC_PER_SEC), >, 0);
    g_assert_cmpstr(scene->results->str, ==, expected);
}

static void test_order_is_kept_past_slow_and_dead_workers(void) {
    g_auto(Scene) scene = scene_new(WORK_IN_ORDER);

    FOREACH_STRING (order, STRINGS("slow", "a", "die", "b"))
        submit(&scene, order, NULL);
    assert_results(&scene, "slow;a;died;b;");
}

static void test_hung_work_holds_up_no_other(void) {
    g_auto(Scene) scene = scene_new(WORK_INDEPENDENT);

    for (unsigned i = 0; i < 20; i++)
        submit(&scene, "hang", NULL);
    submit(&scene, "a", NULL);
    assert_results(&scene, "a;");
}

static void test_cancelled_work_makes_way(void) {
    g_auto(Scene) scene = scene_new(WORK_IN_ORDER);
    Work *running, *waiting;

    submit(&scene, "hang", &running);
    submit(&scene, "a", &waiting);
    submit(&scene, "b", NULL);
    g_assert_cmpint(sd_event_run(scene.event, NEVER), >, 0);
    work_cancel(&running);
    work_cancel(&waiting);
    g_assert_true(!running && !waiting);
    assert_results(&scene, "b;");
}

static void test_value_is_larger_than_a_socket_holds(void) {
    g_auto(Scene) scene = scene_new(WORK_IN_ORDER);
    g_autofree char *text = g_strnfill(8 * MIB, 'x'), *expected = g_strconcat(text, ";", NULL);

    submit(&scene, text, NULL);
    assert_results(&scene, expected);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    g_test_add_func("/worker/order", test_order_is_kept_past_slow_and_dead_workers);
    g_test_add_func("/worker/hung", test_hung_work_holds_up_no_other);
    g_test_add_func("/worker/cancelled", test_cancelled_work_makes_way);
    g_test_add_func("/worker/large", test_value_is_larger_than_a_socket_holds);
    return g_test_run();
}
