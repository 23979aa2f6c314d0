#include "cli/json.h"
#include "cli/report.h"
#include "cli/wrap.h"

int verb_report(const Invocation *invocation) {
    g_autoptr(sd_bus) bus = NULL;
    Period period;

    if (!period_parse(invocation, USEC_PER_DAY, &period))
        return EXIT_USAGE;

    g_autoptr(GVariant) report = report_make(&bus, period, false);
    if (!report)
        return EXIT_FAILURE;

    g_autofree char *text = invocation->json ? NULL : report_format(report, page_width(), invocation->full);
    if (text)
        fputs(text, stdout);
    else
        json_print(report);
    return EXIT_SUCCESS;
}
