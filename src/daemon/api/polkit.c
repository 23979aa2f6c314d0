#include "daemon/api/polkit.h"

#define CALLS_PER_SECOND 500
#define CALLS_BURST 5000
#define QUESTIONS_PER_USER 16
/* dbus-daemon lets a connection await 128 replies, and calls to systemd need some. */
#define QUESTIONS_MAX 112
#define NAMES_REMEMBERED 1024
/* Someone may be typing a password. */
#define POLKIT_PATIENCE (5 * USEC_PER_MINUTE)

typedef struct Usage {
    uint64_t paid_until; /* each call moves it on; the quota is used up when it runs too far ahead */
    unsigned questions;
} Usage;

struct Callers {
    GHashTable *uids;      /* unique bus name, which is never reused -> uid */
    GHashTable *usage;     /* uid -> Usage */
    GHashTable *questions; /* a set of Question */
    sd_bus_message *authorized;
};

typedef struct Question {
    Callers *callers;
    Usage *usage;
    sd_bus_message *call;
    Handler handler;
    const char *action, *next_action;
    sd_bus_slot *slot;
} Question;

static void question_free(void *data) {
    Question *question = data;
    question->usage->questions--;
    sd_bus_slot_unref(question->slot);
    sd_bus_message_unref(question->call);
    g_free(question);
}

Callers *callers_new(void) {
    Callers *callers = g_new0(Callers, 1);
    callers->uids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    callers->usage = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    callers->questions = g_hash_table_new_full(NULL, NULL, question_free, NULL);
    return callers;
}

void callers_free(Callers *callers) {
    g_hash_table_unref(callers->questions);
    g_hash_table_unref(callers->usage);
    g_hash_table_unref(callers->uids);
    g_free(callers);
}

int caller_uid(Callers *callers, sd_bus_message *call, uid_t *ret) {
    const char *sender = sd_bus_message_get_sender(call);
    void *known;

    if (!sender)
        return -EPERM;
    if (g_hash_table_lookup_extended(callers->uids, sender, NULL, &known)) {
        *ret = GPOINTER_TO_UINT(known);
        return 0;
    }

    g_autoptr(sd_bus_creds) credentials = NULL;
    int r = sd_bus_query_sender_creds(call, SD_BUS_CREDS_EUID, &credentials);
    if (r >= 0)
        r = sd_bus_creds_get_euid(credentials, ret);
    if (r < 0)
        return r;

    if (g_hash_table_size(callers->uids) >= NAMES_REMEMBERED)
        g_hash_table_remove_all(callers->uids);
    g_hash_table_insert(callers->uids, g_strdup(sender), GUINT_TO_POINTER(*ret));
    return 0;
}

static Usage *get_usage(Callers *callers, uid_t uid) {
    Usage *usage = g_hash_table_lookup(callers->usage, GUINT_TO_POINTER(uid));
    if (!usage) {
        usage = g_new0(Usage, 1);
        g_hash_table_insert(callers->usage, GUINT_TO_POINTER(uid), usage);
    }
    return usage;
}

int callers_ration(sd_bus_message *message, void *data, sd_bus_error *error) {
    const uint64_t price = USEC_PER_SEC / CALLS_PER_SECOND;
    uid_t uid;

    if (!sd_bus_message_is_method_call(message, NULL, NULL))
        return 0;
    /* A caller that has already left cannot be told from any other. */
    if (caller_uid(data, message, &uid) < 0)
        return bus_fail(error, SD_BUS_ERROR_ACCESS_DENIED, "The caller is unknown.");
    if (uid == 0)
        return 0;

    Usage *usage = get_usage(data, uid);
    uint64_t now = now_monotonic();
    if (usage->paid_until > now + CALLS_BURST * price)
        return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "More than %d calls a second; try again later.",
                        CALLS_PER_SECOND);
    usage->paid_until = MAX(usage->paid_until, now) + price;
    return 0;
}

static int on_answer(sd_bus_message *reply, void *data, sd_bus_error *unused);

static int ask(Question *question) {
    sd_bus *bus = sd_bus_message_get_bus(question->call);
    g_autoptr(sd_bus_message) check = NULL;
    uint32_t may_prompt = sd_bus_message_get_allow_interactive_authorization(question->call) > 0;

    question->slot = sd_bus_slot_unref(question->slot);
    int r = sd_bus_message_new_method_call(bus, &check, "org.freedesktop.PolicyKit1",
                                           "/org/freedesktop/PolicyKit1/Authority",
                                           "org.freedesktop.PolicyKit1.Authority", "CheckAuthorization");
    if (r >= 0)
        r = sd_bus_message_append(check, "(sa{sv})sa{ss}us", "system-bus-name", 1, "name", "s",
                                  sd_bus_message_get_sender(question->call), question->action, 0, may_prompt, "");
    return r < 0 ? r : sd_bus_call_async(bus, &question->slot, check, on_answer, question, POLKIT_PATIENCE);
}

static int read_answer(const Question *question, sd_bus_message *reply, sd_bus_error *error) {
    int authorized = false, challenge = false;

    if (sd_bus_message_is_method_error(reply, NULL))
        return bus_fail(error, SD_BUS_ERROR_ACCESS_DENIED, "Only root may do this, as polkit gives no answer: %s",
                        bus_error_text(sd_bus_message_get_error(reply), -EIO));
    int r = sd_bus_message_enter_container(reply, 'r', "bba{ss}");
    if (r >= 0)
        r = sd_bus_message_read(reply, "bb", &authorized, &challenge);
    if (r < 0)
        return r;

    if (authorized)
        return 0;
    if (challenge)
        return bus_fail(error, SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED,
                        "This needs root, or an administrator's password for %s.", question->action);
    return bus_fail(error, SD_BUS_ERROR_ACCESS_DENIED, "polkit does not allow %s.", question->action);
}

static int on_answer(sd_bus_message *reply, void *data, sd_bus_error *unused) {
    Question *question = data;
    Callers *callers = question->callers;
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;

    int r = read_answer(question, reply, &error);
    if (r >= 0 && question->next_action) {
        question->action = g_steal_pointer(&question->next_action);
        r = ask(question);
        if (r >= 0)
            return 0;
    }

    /* From the start, since the host may have changed meanwhile. */
    if (r >= 0 && (r = sd_bus_message_rewind(question->call, true)) >= 0) {
        callers->authorized = question->call;
        r = question->handler.function(question->call, question->handler.data, &error);
        callers->authorized = NULL;
    }
    if (r < 0)
        sd_bus_reply_method_errno(question->call, r, &error);
    g_hash_table_remove(callers->questions, question);
    return 0;
}

int caller_authorize(Callers *callers, sd_bus_message *call, const char *action, const char *second_action,
                     Handler handler, sd_bus_error *error) {
    uid_t uid;

    if (callers->authorized == call)
        return 1;
    int r = caller_uid(callers, call, &uid);
    if (r < 0)
        return r;
    if (uid == 0 || uid == geteuid())
        return 1;

    Usage *usage = get_usage(callers, uid);
    if (usage->questions >= QUESTIONS_PER_USER)
        return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "%d of your calls already wait for authorisation.",
                        QUESTIONS_PER_USER);
    if (g_hash_table_size(callers->questions) >= QUESTIONS_MAX)
        return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "%d calls already wait for authorisation.",
                        QUESTIONS_MAX);

    Question *question = g_new(Question, 1);
    *question = (Question){callers, usage, sd_bus_message_ref(call), handler, action, second_action, NULL};
    usage->questions++;
    g_hash_table_add(callers->questions, question);
    r = ask(question);
    if (r < 0)
        g_hash_table_remove(callers->questions, question);
    return MIN(r, 0);
}
