#include "cli/measure/calibrate-show.h"

#include <math.h>
#include <stdio.h>

#include "base/finding.h"
#include "base/text.h"

#define PLOT_WIDTH 40

static uint64_t usec_of(double seconds) {
    return (uint64_t)llround(MIN(seconds, 3600) * 1e6);
}

static void add_row(Table *table, const char *name, const char *rate, Price price) {
    g_autofree char *p99 = g_strdup_printf("%.1f ms", price.p99 * 1000);
    g_autofree char *throughput = price.throughput > 0 ? g_strdup_printf("%.0f%%", price.throughput * 100) : NULL;
    table_add(table, (const char *[]){name, rate, p99, throughput});
}

static void show_solutions(const Calibration *calibration, SolutionId chosen) {
    g_autoptr(Table) table =
        table_new(STRINGS(N_("SOLUTION"), N_RIGHT("VRATE"), N_RIGHT("READER'S P99"), N_RIGHT("THROUGHPUT")));

    for (SolutionId id = 0; id < N_SOLUTIONS; id++) {
        unsigned min = calibration->qos[id].min / ONE_PERCENT, max = calibration->qos[id].max / ONE_PERCENT;
        g_autofree char *name = g_strconcat(solution_names[id], id == chosen ? _(" (chosen)") : "", NULL);
        g_autofree char *rate = g_strdup_printf("%u-%u%%", min, max);
        add_row(table, name, rate, calibration->solutions[id]);
    }
    add_row(table, _("no control"), NULL, calibration->uncontrolled);
    add_row(table, _("the reader alone"), NULL, (Price){.p99 = calibration->reader_alone.p99});
    table_print(table);
}

static void plot_line(const char *rate, const char *kept, const char *rest) {
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_padded(line, rate, -6);
    g_string_append_c(line, ' ');
    text_append_padded(line, kept, -5);
    printf("%s |%s\n", line->str, rest);
}

static void plot_bar(const char *label, Price price, double longest) {
    int width = (int)CLAMP(ceil(price.p99 / longest * PLOT_WIDTH), 1, PLOT_WIDTH);
    g_autofree char *bar = g_strnfill((size_t)width, '#');
    g_autofree char *kept = g_strdup_printf("%.0f%%", price.throughput * 100);
    g_autofree char *rest = g_strdup_printf("%s %.1f ms", bar, price.p99 * 1000);
    plot_line(label, kept, rest);
}

static void plot_curve(const Calibration *calibration) {
    double longest = MAX(calibration->uncontrolled.p99, calibration->solutions[SOLUTION_NAIVE].p99);

    for (size_t i = 0; i < calibration->curve_points; i++)
        longest = MAX(longest, calibration->curve[i].p99);
    paragraph();
    /* TRANSLATORS: "kept" is the share of the throughput that is left, in at most 5 columns. */
    plot_line("vrate", _("kept"), _(" the reader's p99 beside a hog"));
    for (size_t i = calibration->curve_points; i > 0; i--) {
        g_autofree char *label = g_strdup_printf("%.0f%%", calibration->curve[i - 1].vrate * 100);
        plot_bar(label, calibration->curve[i - 1], longest);
    }
    plot_bar("naive", calibration->solutions[SOLUTION_NAIVE], longest);
    plot_bar(C_("control", "none"), calibration->uncontrolled, longest);
}

void calibration_show(const Calibration *calibration, SolutionId chosen) {
    g_autofree char *model = cost_model_format(&calibration->model);

    paragraph();
    printf(_("Model: %s\n"), model);
    show_solutions(calibration, chosen);
    plot_curve(calibration);
}

static void put_price(Dict *dict, Price price) {
    dict_put_number(dict, "p99-usec", usec_of(price.p99));
    dict_put(dict, "throughput-percent", g_variant_new_double(price.throughput * 100));
}

static GVariant *describe_point(Price price) {
    Dict point = DICT_INIT;
    dict_put(&point, "vrate-percent", g_variant_new_double(price.vrate * 100));
    put_price(&point, price);
    return dict_end(&point);
}

void dict_put_calibration(Dict *dict, const Calibration *calibration, SolutionId chosen) {
    g_autoptr(GPtrArray) solutions = dict_list_new(), curve = dict_list_new();
    g_autofree char *model = cost_model_format(&calibration->model);
    g_autofree char *chosen_qos = cost_qos_format(&calibration->qos[chosen]);

    for (SolutionId id = 0; id < N_SOLUTIONS; id++) {
        g_autofree char *qos = cost_qos_format(&calibration->qos[id]);
        Dict solution = DICT_INIT;
        dict_put_string(&solution, "name", solution_names[id]);
        dict_put_string(&solution, "qos", qos);
        put_price(&solution, calibration->solutions[id]);
        g_ptr_array_add(solutions, dict_end(&solution));
    }
    for (size_t i = 0; i < calibration->curve_points; i++)
        g_ptr_array_add(curve, describe_point(calibration->curve[i]));

    dict_put_string(dict, "CostModel", model);
    dict_put_string(dict, "CostQoS", chosen_qos);
    dict_put_string(dict, "Solution", solution_names[chosen]);
    dict_put_list(dict, "Solutions", solutions);
    dict_put_list(dict, "Curve", curve);
    dict_put_number(dict, "AloneP99USec", usec_of(calibration->reader_alone.p99));
    dict_put_number(dict, "UncontrolledP99USec", usec_of(calibration->uncontrolled.p99));
    dict_put_number(dict, "MiddleSize", calibration->middle_size);
    dict_put(dict, "MiddleSizeThroughputPercent", g_variant_new_double(calibration->middle_share * 100));
    dict_put_findings(dict, "Findings", calibration->findings);
}
