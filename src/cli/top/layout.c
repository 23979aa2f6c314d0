#include "cli/top/layout.h"

#include <math.h>

#include "base/dict.h"
#include "base/quantity.h"
#include "base/text.h"
#include "host/cgroup-tree.h"
#include "monitor/blame.h"

#define NARROWEST 80U
#define FIGURES_WIDTH 53U /* the five columns of figures, and the blanks around them */
#define DISK_FIGURES_WIDTH 49U
#define LONGEST_NAME 48U
#define LONGEST_GRAPH 30U
#define SHORTEST_GRAPH 6U

typedef struct Page {
    const Watch *watch;
    const Frame *frame;
    unsigned width;
    GPtrArray *lines;
    Blame io, memory;
} Page;

static void line_free(void *pointer) {
    g_free(((StyledLine *)pointer)->text);
    g_free(pointer);
}

/* Takes the text. */
static void add_line(const Page *page, Style style, char *text) {
    StyledLine *line = g_new(StyledLine, 1);
    *line = (StyledLine){g_strchomp(text), style};
    g_ptr_array_add(page->lines, line);
}

/* A negative width aligns to the right, and 0 hides the cell. */
static void add_cells(const Page *page, Style style, const int *widths, const char *const *cells) {
    GString *text = g_string_new(NULL);

    for (size_t i = 0; cells[i]; i++)
        if (widths[i] != 0) {
            text_append_padded(text, cells[i], widths[i]);
            g_string_append_c(text, ' ');
        }
    add_line(page, style, g_string_free(text, false));
}

/* A printable copy that has lost its middle if it was wider. */
static char *shortened(const char *text, unsigned width) {
    char *copy = text_printable(text), *gap = g_utf8_offset_to_pointer(copy, g_utf8_strlen(copy, -1) * 2 / 3);
    if (text_width(copy) <= width)
        return copy;

    /* Names of instances and containers differ at either end. */
    g_autoptr(GString) head = g_string_new_len(copy, gap - copy);
    while (text_width(head->str) + 1 + text_width(gap) > MAX(width, 1)) {
        if (text_width(head->str) > 2 * text_width(gap))
            g_string_truncate(head, (size_t)(g_utf8_prev_char(head->str + head->len) - head->str));
        else
            gap = g_utf8_next_char(gap);
    }
    replace_string(&copy, g_strconcat(head->str, "~", gap, NULL));
    return copy;
}

static char *name_of(const Page *page, const Row *row, unsigned width) {
    const char *container = inventory_container(&page->watch->inventory, row->cgroup);
    g_autofree char *name = g_strdup(cgroup_unit(row->cgroup));

    if (container)
        return shortened(container, width);
    if (g_str_has_suffix(name, ".service"))
        *strrchr(name, '.') = '\0';
    return shortened(name, width);
}

/* At most four characters. */
typedef struct Figure {
    char text[16];
} Figure;

static Figure amount(double value, SizeBase base) {
    Figure figure = {"-"};
    size_t power = 0;

    for (; value >= 999.5 && power < 6; power++)
        value /= base;
    if (!isnan(value))
        g_snprintf(figure.text, sizeof figure.text, "%.*f%.*s", power > 0 && value<9.95, value, power> 0,
                   &" KMGTPE"[power]);
    return figure;
}

static Figure percent(double share) {
    return amount(share * 100, SIZE_DECIMAL);
}

static char *describe_rate(const Rate *rate, SizeBase base) {
    Direction d = rate_nearest_cap(rate);

    if (d == N_DIRECTIONS)
        return g_strdup(amount(rate_total(rate), base).text);
    return g_strconcat(d == READS ? "r" : "w", amount(rate->now[d], base).text, "/",
                       amount((double)rate->cap[d], base).text, NULL);
}

static void add_title(const Page *page) {
    const Row *host = page->frame->rows->pdata[0];
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%T");

    add_line(page, STYLE_BOLD,
             isnan(host->stalled[RESOURCE_IO])
                 ? g_strdup_printf(_("%s  The kernel reports no pressure."), time)
                 : g_strdup_printf(_("%s  The host stalls on CPU %s%%, memory %s%%, I/O %s%%"), time,
                                   percent(host->stalled[RESOURCE_CPU]).text,
                                   percent(host->stalled[RESOURCE_MEMORY]).text,
                                   percent(host->stalled[RESOURCE_IO]).text));
}

static void add_blame(const Page *page, Blame blame) {
    if (blame.cause == CAUSE_NONE)
        return;

    unsigned room = (page->width - 44) / 2;
    g_autofree char *victim = name_of(page, blame.victim, room), *culprit = name_of(page, blame.culprit, room);
    Figure io = percent(blame.victim->stalled[RESOURCE_IO]), memory = percent(blame.victim->stalled[RESOURCE_MEMORY]);
    Figure cpu = percent(blame.victim->stalled[RESOURCE_CPU]);
    char *text;

    if (blame.cause == CAUSE_RAID_SYNC)
        text = g_strdup_printf(_("A RAID %s of %s keeps %s busy."), page->frame->disk->raid.action,
                               page->frame->disk->raid.array, page->watch->disk);
    else if (blame.cause == CAUSE_OWN_CAP)
        text = g_strdup_printf(_("%s stalls %s%% at the cap of %s."), victim, io.text, culprit);
    else if (blame.cause == CAUSE_DISK_HOG)
        text = g_strdup_printf(_("%s stalls %s%% while %s takes %s%% of %s."), victim, io.text, culprit,
                               percent(blame.culprit->time).text, page->watch->disk);
    else if (blame.cause == CAUSE_UNCLEAR)
        text =
            g_strdup_printf(_("%s stalls %s%% on %s, and no one unit stands out."), victim, io.text, page->watch->disk);
    else if (blame.cause == CAUSE_OWN_QUOTA)
        text = g_strdup_printf(_("%s stalls %s%% at the CPU quota of %s."), victim, cpu.text, culprit);
    else if (blame.cause == CAUSE_CPU_HOG)
        text = g_strdup_printf(_("%s stalls %s%% while %s keeps %.1f CPUs busy."), victim, cpu.text, culprit,
                               blame.culprit->cpus);
    else if (blame.cause == CAUSE_OWN_LIMIT)
        text = g_strdup_printf(_("%s stalls %s%% at the memory limit of %s."), victim, memory.text, culprit);
    else if (blame.cause == CAUSE_GROWTH) {
        g_autofree char *rate = format_rate(blame.culprit->growth);
        text = g_strdup_printf(_("%s stalls %s%% on memory while %s grows by %s."), victim, memory.text, culprit, rate);
    } else
        text = g_strdup_printf(_("%s stalls %s%% on memory while %s holds %s."), victim, memory.text, culprit,
                               amount(blame.culprit->memory, SIZE_BINARY).text);
    add_line(page, STYLE_CULPRIT, text);
}

/* Returns whether there is any. */
static bool add_hold(const Page *page, const char *resource, const char *format) {
    FOREACH (GVariant, incident, page->watch->holds)
        if (streq(dict_string(incident, "resource"), resource)) {
            g_autofree char *culprit = text_printable(dict_string(incident, "culprit")),
                            *victim = text_printable(dict_string(incident, "victim"));
            add_line(page, STYLE_BOLD, g_strdup_printf(format, culprit, victim));
            return true;
        }
    return false;
}

/* Always two lines, so that the tables stay in place. */
static void add_blames(const Page *page) {
    unsigned end = page->lines->len + 2;

    /* Under a ceiling the flood is the one that stalls, as it should. */
    if (page->watch->activity)
        add_line(page, STYLE_BOLD, g_strdup_printf("%s: %s.", page->watch->disk, page->watch->activity));
    else
        add_blame(page, page->io);
    if (page->memory.cause != CAUSE_NONE || !add_hold(page, "memory", _("Cache: holding %s back for %s.")))
        add_blame(page, page->memory);
    if (page->watch->inventory.host.homes[CONTROLLER_IO] != HOME_V2)
        add_line(page, STYLE_PLAIN, g_strdup(_("The io controller is not on cgroup v2, so no unit's I/O shows.")));
    if (page->lines->len < end && !add_hold(page, "cpu", _("CPUs: holding %s back for %s.")))
        add_blame(page, blame_for_cpu(page->frame));
    while (page->lines->len < end)
        add_line(page, STYLE_PLAIN, g_strdup(""));
}

static void add_disks(const Page *page, unsigned most) {
    g_autoptr(GPtrArray) rows = rank_disks(page->frame, most);
    unsigned graph = MIN((page->width - DISK_FIGURES_WIDTH - 1) / 2, LONGEST_GRAPH);
    const int widths[] = {10, 7, -5, -5, -5, -4, (int)graph, -6, (int)graph};

    add_cells(page, STYLE_HEADING, widths,
              STRINGS(_("DISK"), _("WEIGHTS"), "IOPS", _("READ"), _("WRITE"), _("BUSY"), "", "VRATE", ""));
    FOREACH (const DiskRow, row, rows) {
        Traffic t = row->traffic;
        g_autofree char *name = shortened(row->disk->name, 9);
        g_autofree char *marked = g_strconcat(row == page->frame->disk ? ">" : " ", name, NULL);
        g_autofree char *busy = g_strconcat(percent(row->busy).text, "%", NULL);
        /* A hold rewrites the cost model, of which the rate is a share. */
        g_autofree char *vrate = isnan(row->vrate) ? g_strdup("-")
                                 : row == page->frame->disk && page->watch->activity
                                     ? g_strdup(_("held"))
                                     : g_strdup_printf("%.0f%%", row->vrate * 100);
        g_autofree char *busy_graph = history_graph(page->watch->history, row->disk->name, "busy", graph);
        g_autofree char *vrate_graph = history_graph(page->watch->history, row->disk->name, "vrate", graph);

        add_cells(page, row == page->frame->disk ? STYLE_BOLD : STYLE_PLAIN, widths,
                  STRINGS(marked, row->disk->profile ? "profile" : row->disk->control,
                          amount(traffic_requests(t) / t.seconds, SIZE_DECIMAL).text,
                          amount(t.reads.bytes / t.seconds, SIZE_DECIMAL).text,
                          amount(t.writes.bytes / t.seconds, SIZE_DECIMAL).text, busy, busy_graph, vrate, vrate_graph));
    }
}

static Style style_of(const Page *page, const Row *row) {
    if ((row == page->io.culprit && page->io.cause == CAUSE_DISK_HOG) ||
        (row == page->memory.culprit && page->memory.cause != CAUSE_OWN_LIMIT))
        return STYLE_CULPRIT;
    if (row == page->io.victim || row == page->memory.victim)
        return STYLE_VICTIM;
    return *row->cgroup && cgroup_holds_units(row->cgroup) ? STYLE_BOLD : STYLE_PLAIN;
}

static void add_row(const Page *page, const Row *row, const int *widths) {
    int indent = 0;
    for (const Row *at = row->parent; at->parent && indent < 8; at = at->parent)
        indent++;

    g_autofree char *name = name_of(page, row, (unsigned)(widths[0] - indent));
    g_autofree char *indented = g_strdup_printf("%*s%s", indent, "", name);
    g_autofree char *stalled =
        g_strdup_printf("%3s %3s %3s", percent(row->stalled[RESOURCE_CPU]).text,
                        percent(row->stalled[RESOURCE_MEMORY]).text, percent(row->stalled[RESOURCE_IO]).text);
    /* The only instance of a template has no counters of its own, and those of its slice are its. */
    const Row *io = isnan(row->time) && row->parent->parent && row->parent->children->len == 1 ? row->parent : row;
    g_autofree char *time =
        g_strconcat(percent(io->time).text, isnan(io->due) ? NULL : "/", percent(io->due).text, NULL);
    g_autofree char *iops = describe_rate(&io->iops, SIZE_DECIMAL), *bps = describe_rate(&io->bps, SIZE_DECIMAL);
    g_autofree char *memory = g_strconcat(amount(row->memory, SIZE_BINARY).text, row->protection > 0 ? "/" : NULL,
                                          amount(row->protection, SIZE_BINARY).text, NULL);
    g_autofree char *time_graph =
        history_graph(page->watch->history, io->cgroup, page->watch->disk, (unsigned)widths[6]);
    g_autofree char *stall_graph = history_graph(page->watch->history, row->cgroup, "stall", (unsigned)widths[7]);

    add_cells(page, style_of(page, row), widths,
              STRINGS(indented, stalled, time, iops, bps, memory, time_graph, stall_graph));
}

static void add_rows(const Page *page, Order order, unsigned most) {
    g_autoptr(GPtrArray) rows = rank_rows(page->frame, order, most);
    unsigned room = page->width - FIGURES_WIDTH;
    unsigned name = MIN(room - SHORTEST_GRAPH - (page->width - NARROWEST) / 2, LONGEST_NAME), graphs = room - name;
    unsigned second = graphs > 2 * SHORTEST_GRAPH ? MIN((graphs - 1) / 2, LONGEST_GRAPH) : 0;
    const int widths[] = {(int)name, -11, -7, -10, -10, -9, (int)(second ? second : graphs), (int)second};
    g_autofree char *sorting = g_strdup_printf(_("(by %s)"), order_names[order]);

    /* TRANSLATORS: The columns have fixed widths, in which the English headings just fit. */
    add_cells(page, STYLE_HEADING, widths,
              STRINGS(_("SLICE OR UNIT"), _("STALLED %"), _("TIME %"), "IOPS", _("BYTES/S"), _("MEMORY"), _("TIME"),
                      _("STALL")));
    add_cells(page, STYLE_HEADING, widths,
              STRINGS(sorting, _("CPU MEM  IO"), _("HAS/DUE"), _("NOW/CAP"), _("NOW/CAP"), _("USE/LOW"), _("GRAPH"),
                      _("GRAPH")));
    FOREACH (const Row, row, rows)
        add_row(page, row, widths);
}

GPtrArray *layout(const Watch *watch, Order order, unsigned width, unsigned height) {
    const Page page = {watch,
                       watch->frame,
                       MAX(width, NARROWEST),
                       g_ptr_array_new_with_free_func(line_free),
                       blame_for_io(watch->frame),
                       blame_for_memory(watch->frame)};

    add_title(&page);
    add_blames(&page);
    add_disks(&page, MAX(height / 7, 1));
    add_line(&page, STYLE_PLAIN, g_strdup(""));
    add_rows(&page, order, height - MIN(page.lines->len + 2, height));
    return page.lines;
}
