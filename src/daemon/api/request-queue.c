#include "daemon/api/request-queue.h"

#include "daemon/api/request-edit.h"
#include "daemon/api/request-reload.h"
#include "daemon/api/request-reply.h"
#include "loop/timer.h"

/* An edit of these can contradict an edit of another slice. */
#define SHARED_KEYS (KEY_BIT(KEY_UNITS) | KEY_BIT(KEY_MEMORY_MIN))

/* A release is the way out of any trouble, so it does not wait for long behind requests that are stuck. */
#define RELEASE_PATIENCE (5 * USEC_PER_SEC)

struct RequestQueue {
    const Subsystems *all;
    GPtrArray *requests;
    sd_event_source *timer;
};

static bool needs_the_file(const Request *request) {
    return request->kind == REQUEST_RELOAD || request->edit.layer == LAYER_PERSISTENT;
}

static bool must_follow(const Request *request, const Request *earlier) {
    PolicyStore *store = request->all->store;

    if (earlier->generation > 0 || earlier->dry_run)
        return false;
    if (request->kind == REQUEST_RELEASE)
        return now_monotonic() < request->began + RELEASE_PATIENCE;
    if (earlier->kind == REQUEST_RELEASE || (earlier->kind == REQUEST_RELOAD && policy_store_is_released(store)))
        return true;
    if (needs_the_file(request) && needs_the_file(earlier) && !earlier->awaits_paths)
        return true;
    return request->subject && (streq(earlier->subject, request->subject) ||
                                request_touches(request, earlier->edit.key_mask & SHARED_KEYS));
}

static bool has_turn(const RequestQueue *queue, const Request *request) {
    if (request->dry_run)
        return true;
    FOREACH (const Request, earlier, queue->requests) {
        if (earlier == request)
            break;
        if (must_follow(request, earlier))
            return false;
    }
    return !(needs_the_file(request) && policy_store_is_writing(queue->all->store));
}

static bool is_settled(const Request *request) {
    if (needs_the_file(request) && policy_store_is_copying(request->all->store))
        return false;
    return request->kind == REQUEST_EDIT ? edit_is_settled(request) : subsystems_are_settled(request->all);
}

static int answer_when_settled(const Request *request) {
    if (!is_settled(request) && now_monotonic() < request->deadline) {
        timer_no_later_than(request->wake, request->deadline);
        return PROGRESS_WAITING;
    }

    targets_flush(request->all->targets);
    status_set_settled(request->all->status, subsystems_are_settled(request->all));
    status_flush(request->all->status);
    if (request->kind == REQUEST_EDIT)
        edit_answer(request);
    else if (request->kind == REQUEST_RELEASE || (request->kind == REQUEST_MODE && request->mode == MODE_OBSERVE))
        release_answer(request);
    else if (request->call)
        sd_bus_reply_method_return(request->call, NULL);
    return PROGRESS_ANSWERED;
}

/* An earlier reload would end the release. Earlier edits are refused in any case while it lasts. */
static void refuse_overtaken_reloads(const RequestQueue *queue, const Request *release) {
    FOREACH (Request, earlier, queue->requests) {
        if (earlier == release)
            break;
        if (earlier->kind == REQUEST_RELOAD && earlier->generation == 0)
            request_fail(earlier, "Released", "sliced has been released while this reload was waiting.");
    }
}

static int advance_release(const RequestQueue *queue, Request *request) {
    if (!has_turn(queue, request)) {
        timer_no_later_than(queue->timer, request->began + RELEASE_PATIENCE);
        return PROGRESS_WAITING;
    }

    int r = release_advance(request);
    if (request->generation > 0)
        refuse_overtaken_reloads(queue, request);
    return r;
}

static int advance(const RequestQueue *queue, Request *request) {
    if (request->reading || request->job || request->storing)
        return PROGRESS_WAITING;
    if (sd_bus_error_is_set(&request->error))
        return -EIO;
    if (request->generation > 0)
        return answer_when_settled(request);

    if (request->kind == REQUEST_EDIT)
        return edit_advance(request, has_turn(queue, request));
    if (request->kind == REQUEST_RELEASE)
        return advance_release(queue, request);
    if (!has_turn(queue, request))
        return PROGRESS_WAITING;
    return request->kind == REQUEST_MODE ? mode_advance(request) : reload_advance(request);
}

static void refuse(const Request *request) {
    policy_store_withdraw_relief(request->all->store, &request->relief);
    status_flush(request->all->status);
    if (request->call)
        sd_bus_reply_method_error(request->call, &request->error);
}

static int advance_all(sd_event_source *source, uint64_t usec, void *data) {
    RequestQueue *queue = data;
    bool reset = false;

    for (unsigned i = 0; i < queue->requests->len;) {
        Request *request = queue->requests->pdata[i];
        int r = advance(queue, request);
        if (r == PROGRESS_WAITING) {
            i++;
            continue;
        }
        if (r < 0)
            refuse(request);
        reset = reset || request->edit.kind == EDIT_RESET || request->edit.kind == EDIT_RESET_TEMPORARY;
        g_ptr_array_remove_index(queue->requests, i);
    }

    /* So that a path that is set again does not wait for the mount that it had before. */
    if (reset && request_queue_is_empty(queue))
        units_prune_paths(queue->all->units);
    return 0;
}

RequestQueue *request_queue_new(const Subsystems *all) {
    RequestQueue *queue = g_new(RequestQueue, 1);

    *queue = (RequestQueue){all, g_ptr_array_new_with_free_func((GDestroyNotify)request_free),
                            timer_new(all->event, CLOCK_MONOTONIC, advance_all, queue)};
    return queue;
}

void request_queue_free(RequestQueue *queue) {
    g_ptr_array_unref(queue->requests);
    sd_event_source_disable_unref(queue->timer);
    g_free(queue);
}

void request_queue_add(RequestQueue *queue, Request *request) {
    request->all = queue->all;
    request->wake = queue->timer;
    g_ptr_array_add(queue->requests, request);
    request_wake(request);
}

void request_queue_wake(RequestQueue *queue) {
    if (!request_queue_is_empty(queue))
        timer_no_later_than(queue->timer, AT_ONCE);
}

bool request_queue_is_empty(const RequestQueue *queue) {
    return queue->requests->len == 0;
}
