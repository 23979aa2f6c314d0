#include "disk/tuning-status.h"

void tuning_status_clear(TuningStatus *status) {
    g_free(status->message);
    g_free(status->flood);
    g_free(status->victim);
    *status = (TuningStatus){0};
}

void tuning_status_copy(TuningStatus *to, const TuningStatus *from) {
    tuning_status_clear(to);
    *to = *from;
    to->message = g_strdup(from->message);
    to->flood = g_strdup(from->flood);
    to->victim = g_strdup(from->victim);
}

/* The other fields change only together with these. */
bool tuning_status_equal(const TuningStatus *a, const TuningStatus *b) {
    return streq(a->confidence, b->confidence) && a->adjustments == b->adjustments && a->activity == b->activity &&
           streq(a->message, b->message) && a->held_bps == b->held_bps && a->held_iops == b->held_iops;
}

void dict_put_tuning(Dict *report, const TuningStatus *status) {
    static const char *const activities[] = {"none", "watching", "holding", "standing-back"};
    g_autofree char *capacity = status->adjustments > 0 ? cost_model_format(&status->capacity) : NULL;

    dict_put_string(report, "LearnedModel", capacity);
    dict_put_string(report, "LearnedConfidence", status->confidence ? status->confidence : "none");
    dict_put_string(report, "LastAdjustment", status->adjustment);
    dict_put_number(report, "LastAdjustmentUSec", status->adjusted_realtime);
    dict_put_string(report, "Activity", activities[status->activity]);
    dict_put_string(report, "ActivityMessage", status->message);
    dict_put_string(report, "HeldUnit", status->flood);
    dict_put_string(report, "ProtectedUnit", status->victim);
    dict_put_number(report, "HeldBandwidth", status->held_bps);
    dict_put_number(report, "HeldIOPS", status->held_iops);
    dict_put_number(report, "Holds", status->holds);
}
