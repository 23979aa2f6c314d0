/* A survey looks at a cgroup several times. The counters of a process that is still there at the last look tell what it
 * has done. Others may come and go unseen, but the kernel adds their counters to those of the parent that waits for
 * them. What a process has gained in that way is shared out among its descendants that were seen and have ended, by
 * how busy they were. */

#include "monitor/processes.h"

#include <math.h>

#include "base/files.h"
#include "base/text.h"
#include "host/cgroup-tree.h"

#define LOOKS 25
/* A fork bomb must not keep the worker busy. */
#define PROCESSES_MAX 2048
#define PROGRAMS_MAX 8
/* Memory can grow with no process growing, as in a tmpfs, and a leak stands still once memory is full. The busiest and
 * the largest then have to stand out, but any real growth outweighs both. */
#define GROWTH_PER_TICK 4096.0
#define GROWTH_PER_BYTE 1e-4

/* The fields of /proc/PID/stat after the name. */
enum {
    STAT_STATE = 0,
    STAT_PARENT = 1,
    STAT_USER_TIME = 11,
    STAT_SYSTEM_TIME,
    STAT_CHILDREN_USER_TIME,
    STAT_CHILDREN_SYSTEM_TIME,
    STAT_START = 19,
};

/* The work is in bytes for MEASURE_IO, and otherwise in clock ticks. */
typedef struct Reading {
    double own_work, total_work; /* the total includes the children and threads that have ended */
    double memory;
} Reading;

typedef struct Process {
    char *name;
    uid_t uid;
    uint64_t parent;
    double start; /* in seconds since the boot */
    Reading first, last;
    unsigned first_look, last_look, busy_looks;
    /* Of its descendants that have ended: the work that no look has seen, and the sum of their activity. */
    double unseen_work, activity_below;
} Process;

typedef struct Survey {
    Measure measure;
    double began;
    unsigned look;
    GHashTable *processes; /* by PID */
} Survey;

typedef struct Program {
    const Process *process;
    double amount;
} Program;

static void process_free(void *process) {
    g_free(((Process *)process)->name);
    g_free(process);
}

static double number_at(char *const *words, unsigned index) {
    return index < g_strv_length((char **)words) ? g_ascii_strtod(words[index], NULL) : 0;
}

static double field_of(const char *text, const char *name) {
    uint64_t number = 0;

    text_find_number(text, name, &number);
    return (double)number;
}

static double read_io(const char *directory) {
    g_autofree char *text = attribute_read(directory, "io");

    return field_of(text, "read_bytes") + field_of(text, "write_bytes");
}

static double read_io_of_threads(const char *directory) {
    g_autofree char *tasks = g_build_filename(directory, "task", NULL);
    g_autoptr(GPtrArray) threads = directory_list(tasks);
    double bytes = 0;

    FOREACH (const char, thread, threads) {
        g_autofree char *below = g_build_filename(tasks, thread, NULL);
        bytes += read_io(below);
    }
    return bytes;
}

static double read_memory(const char *directory, const char *status, Measure measure) {
    g_autofree char *text = attribute_read(directory, "statm");
    g_auto(GStrv) pages = text_split(text, " ");
    double resident = number_at(pages, 1) * getpagesize(), shared = number_at(pages, 2) * getpagesize();

    return measure == MEASURE_MEMORY ? resident : resident - shared + field_of(status, "VmSwap") * 1024;
}

static Reading read_counters(const char *directory, char *const *stat, const char *status, Measure measure) {
    Reading reading = {0};

    if (measure == MEASURE_IO) {
        reading.own_work = read_io_of_threads(directory);
        reading.total_work = read_io(directory);
        return reading;
    }
    reading.own_work = number_at(stat, STAT_USER_TIME) + number_at(stat, STAT_SYSTEM_TIME);
    reading.total_work =
        reading.own_work + number_at(stat, STAT_CHILDREN_USER_TIME) + number_at(stat, STAT_CHILDREN_SYSTEM_TIME);
    if (measure != MEASURE_CPU)
        reading.memory = read_memory(directory, status, measure);
    return reading;
}

static void look_at_process(Survey *survey, const char *pid) {
    void *key = GSIZE_TO_POINTER(g_ascii_strtoull(pid, NULL, 10));
    Process *process = g_hash_table_lookup(survey->processes, key);

    /* Most processes last, and two looks at those are enough. */
    if (process ? process->first_look == 0 && survey->look < LOOKS
                : g_hash_table_size(survey->processes) >= PROCESSES_MAX)
        return;

    g_autofree char *directory = g_build_filename("/proc", pid, NULL), *line = attribute_read(directory, "stat");
    g_autofree char *status = attribute_read(directory, "status");
    g_auto(GStrv) stat = text_split(line ? strrchr(line, ')') : NULL, ") ");
    Reading reading = read_counters(directory, stat, status, survey->measure);
    /* Last, since it shows that the process has outlived the other reads. */
    char *name = attribute_read(directory, "comm");
    if (!name)
        return;

    if (!process) {
        double start = number_at(stat, STAT_START) / (double)sysconf(_SC_CLK_TCK);
        process = g_new(Process, 1);
        *process = (Process){.parent = (uint64_t)number_at(stat, STAT_PARENT),
                             .start = start,
                             .first = start >= survey->began ? (Reading){0} : reading,
                             .first_look = survey->look};
        g_hash_table_insert(survey->processes, key, process);
    }
    replace_string(&process->name, name);
    process->uid = (uid_t)field_of(status, "Uid");
    process->last = reading;
    process->last_look = survey->look;
    process->busy_looks += string_in(stat[STAT_STATE], STRINGS("R", "D"));
}

static void look_at_cgroup(Survey *survey, const char *directory) {
    g_autofree char *list = attribute_read(directory, "cgroup.procs");
    g_auto(GStrv) pids = text_split(list, "\n");

    /* The newest come last, and may be gone in a moment. */
    for (unsigned i = g_strv_length(pids); i-- > 0;)
        look_at_process(survey, pids[i]);

    g_autoptr(GPtrArray) children = cgroup_children(directory);
    FOREACH (const char, child, children) {
        g_autofree char *below = g_build_filename(directory, child, NULL);
        look_at_cgroup(survey, below);
    }
}

static bool has_ended(const Process *process) {
    return process->last_look < LOOKS;
}

static double own_work(const Process *process) {
    return fmax(process->last.own_work - process->first.own_work, 0);
}

/* One that is too short-lived to have a count is still seen running. */
static double activity(const Process *process) {
    return own_work(process) + process->busy_looks;
}

/* The process that has got the counters of one that has ended, or NULL. */
static Process *find_heir(const Survey *survey, const Process *process) {
    /* PIDs are used again, so parents can seem to form a circle. */
    for (unsigned depth = 0; depth < 64 && process && has_ended(process); depth++) {
        Process *parent = g_hash_table_lookup(survey->processes, GSIZE_TO_POINTER(process->parent));
        if (parent && !has_ended(parent))
            return parent;
        process = parent;
    }
    return NULL;
}

static void find_unseen_work(const Survey *survey) {
    FOREACH_VALUE (Process, process, survey->processes) {
        Process *heir = find_heir(survey, process);
        if (!has_ended(process))
            process->unseen_work += process->last.total_work - process->first.total_work - own_work(process);
        if (heir) {
            heir->unseen_work -= process->first.total_work + own_work(process);
            heir->activity_below += activity(process);
        }
    }
}

static double work_of(const Survey *survey, const Process *process) {
    const Process *heir = find_heir(survey, process);
    double work = own_work(process), age = survey->began + SURVEY_SECONDS - process->start;

    /* A writer does nothing that counts while it waits for its dirty pages. */
    if (survey->measure == MEASURE_IO && work == 0 && process->busy_looks > 0)
        work = process->last.own_work * SURVEY_SECONDS / fmax(age, SURVEY_SECONDS);
    if (heir && heir->activity_below > 0)
        work += fmax(heir->unseen_work, 0) * activity(process) / heir->activity_below;
    return work + (process->activity_below > 0 ? 0 : fmax(process->unseen_work, 0));
}

static double amount_of(const Survey *survey, const Process *process) {
    double memory = has_ended(process) ? 0 : process->last.memory;

    if (survey->measure == MEASURE_MEMORY)
        return memory;
    if (survey->measure == MEASURE_GROWTH)
        return memory - process->first.memory + GROWTH_PER_BYTE * memory + GROWTH_PER_TICK * work_of(survey, process);
    return work_of(survey, process);
}

static int compare_amounts(const void *a, const void *b) {
    double x = (*(const Program *const *)a)->amount, y = (*(const Program *const *)b)->amount;

    return (x < y) - (x > y);
}

static GVariant *rank_programs(const Survey *survey) {
    GVariantBuilder result = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ssd)"));
    g_autoptr(GHashTable) by_key = string_table_new();
    g_autoptr(GPtrArray) programs = g_ptr_array_new();

    FOREACH_VALUE (const Process, process, survey->processes) {
        g_autofree char *key = g_strdup_printf("%u %s", process->uid, process->name);
        Program *program = g_hash_table_lookup(by_key, key);
        if (!program) {
            program = g_memdup2(&(Program){process}, sizeof(Program));
            g_hash_table_insert(by_key, g_steal_pointer(&key), program);
            g_ptr_array_add(programs, program);
        }
        program->amount += amount_of(survey, process);
    }
    g_ptr_array_sort(programs, compare_amounts);
    FOREACH (const Program, program, programs) {
        if (program_index == PROGRAMS_MAX || program->amount <= 0)
            break;
        g_autofree char *name = text_printable(program->process->name), *user = user_name(program->process->uid);
        g_variant_builder_add(&result, "(ssd)", name, user, program->amount);
    }
    return g_variant_builder_end(&result);
}

GVariant *processes_survey(const char *directory, Measure measure) {
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    Survey survey = {measure, (double)now_boottime() / USEC_PER_SEC, .processes = processes};
    double end = now_seconds() + SURVEY_SECONDS;

    look_at_cgroup(&survey, directory);
    while (survey.look < LOOKS) {
        /* At random, so as not to fall in step with a loop. A slow host gets fewer looks. */
        g_usleep((gulong)(g_random_double_range(0.5, 1.5) * SURVEY_SECONDS / LOOKS * USEC_PER_SEC));
        survey.look = now_seconds() < end ? survey.look + 1 : LOOKS;
        look_at_cgroup(&survey, directory);
    }
    find_unseen_work(&survey);
    return rank_programs(&survey);
}

char *user_name(uid_t uid) {
    g_autofree char *text = attribute_read("/etc", "passwd"), *number = g_strdup_printf("%u", uid);
    g_auto(GStrv) lines = text_split(text, "\n");

    FOREACH_STRING (line, lines) {
        g_auto(GStrv) fields = g_strsplit(line, ":", 4);
        if (g_strv_length(fields) == 4 && streq(fields[2], number))
            return text_printable(fields[0]);
    }
    return g_steal_pointer(&number);
}
