#include "control/capacity.h"

#include <math.h>

/* Beyond any disk, whatever its class. */
#define HIGHEST_SPEED 10000.0
#define FIT_ROUNDS 12

static double term_of(const CostModel *model, Term term) {
    const uint64_t numbers[N_TERMS] = {model->rrandiops, model->rbps, model->wrandiops, model->wbps};
    return (double)numbers[term];
}

static void set_speed(Capacity *capacity, Term term, double speed) {
    capacity->speed[term] = CLAMP(speed, 1 / HIGHEST_SPEED, HIGHEST_SPEED);
}

Capacity capacity_new(const CostModel *base) {
    return (Capacity){*base, {1, 1, 1, 1}};
}

static uint64_t scaled(uint64_t number, double factor) {
    return (uint64_t)CLAMP(round((double)number * factor), 1, 1e15);
}

CostModel capacity_model(const Capacity *capacity) {
    const CostModel *base = &capacity->base;
    const double *speed = capacity->speed;

    return (CostModel){
        scaled(base->rbps, speed[TERM_READ_BYTES]),         scaled(base->rseqiops, speed[TERM_READ_REQUESTS]),
        scaled(base->rrandiops, speed[TERM_READ_REQUESTS]), scaled(base->wbps, speed[TERM_WRITE_BYTES]),
        scaled(base->wseqiops, speed[TERM_WRITE_REQUESTS]), scaled(base->wrandiops, speed[TERM_WRITE_REQUESTS])};
}

void capacity_set(Capacity *capacity, const CostModel *model) {
    for (Term term = 0; term < N_TERMS; term++)
        set_speed(capacity, term, term_of(model, term) / term_of(&capacity->base, term));
}

void capacity_scale(Capacity *capacity, double factor) {
    for (Term term = 0; term < N_TERMS; term++)
        set_speed(capacity, term, capacity->speed[term] * factor);
}

/* The IOPS figure covers a request with its first page, unless that page alone costs more. */
static void split_cost(Flow flow, uint64_t iops, uint64_t bps, double *ret_requests, double *ret_bytes) {
    double request = 1 / (double)iops, page = PAGE_BYTES / (double)bps,
           pages = MAX(flow.bytes / PAGE_BYTES, flow.requests);

    *ret_requests = request > page ? flow.requests * request : 0;
    *ret_bytes = (request > page ? pages - flow.requests : pages) * page;
}

static double find_terms(const CostModel *model, Traffic traffic, bool random, double terms[N_TERMS]) {
    split_cost(traffic.reads, random ? model->rrandiops : model->rseqiops, model->rbps, &terms[TERM_READ_REQUESTS],
               &terms[TERM_READ_BYTES]);
    split_cost(traffic.writes, random ? model->wrandiops : model->wseqiops, model->wbps, &terms[TERM_WRITE_REQUESTS],
               &terms[TERM_WRITE_BYTES]);
    return terms[0] + terms[1] + terms[2] + terms[3];
}

double traffic_cost(const CostModel *model, Traffic traffic, bool random) {
    double terms[N_TERMS];
    return find_terms(model, traffic, random, terms);
}

/* Each round moves the costliest term by the whole remaining factor, and the others by less. */
void capacity_scale_for(Capacity *capacity, Traffic mix, double factor) {
    CostModel model = capacity_model(capacity);
    double goal = traffic_cost(&model, mix, true) / factor;

    for (unsigned round = 0; goal > 0 && round < FIT_ROUNDS; round++) {
        double terms[N_TERMS], remaining = find_terms(&model, mix, true, terms) / goal;
        double costliest = fmax(fmax(terms[0], terms[1]), fmax(terms[2], terms[3]));

        for (Term term = 0; term < N_TERMS; term++)
            set_speed(capacity, term, capacity->speed[term] * pow(remaining, terms[term] / costliest));
        model = capacity_model(capacity);
    }
}
