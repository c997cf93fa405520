#include "userspace/flow.h"

#include "base/clock.h"
#include "store/flow/builder.h"
#include "userspace/agent.h"
#include "userspace/capture/clock.h"
#include "userspace/recorder.h"

/* Long after the tracker has forgotten a thread, so that no call of it can follow. */
#define RETIREMENT_NS (10 * NS_PER_SECOND)

struct flow_thread {
	uint64_t complete_until; /* its losses before this time are marked */
	guint shed_marks;
};

struct shed_mark {
	string_id function;
	uint64_t time;
};

struct flows {
	struct agent *agent;
	GHashTable *threads; /* of struct flow_thread, by id */
	GArray *shed;	     /* of struct shed_mark */
	/* The kernel counts lost records but not whose they were, so all threads get a mark. */
	uint64_t lost, lost_before, checked_at;
};

static bool has_calls(const struct agent *agent)
{
	for (size_t i = 0; i < agent->recorder_count; i++)
		if (agent->recorders[i].experiment->flow_loss_counters)
			return true;
	return false;
}

struct flows *flows_create(struct agent *agent, GError **error)
{
	struct catalog *catalog = agent->catalog;

	if (!has_calls(agent)) {
		fail_usage(error,
			   "--flow keeps the order of MPI or I/O calls: add -e mpi or -e io");
		return NULL;
	}
	if (!agent->kernel) {
		fail(error,
		     "--flow needs BPF to see the calls: use --sudo, and leave out --no-bpf");
		return NULL;
	}

	const struct flows flows = { agent, g_hash_table_new_full(NULL, NULL, NULL, g_free),
				     g_array_new(FALSE, FALSE, sizeof(struct shed_mark)) };

	catalog_add_stream(catalog, &(struct stream){ catalog_intern_string(catalog, FLOW_STREAM),
						      .kind = STREAM_SUMS, .count_metric = NO_ID });
	catalog_set_fact(catalog, agent->host, FACT_RECORDING, "flow",
			 "the order of calls; samples and sums without their times");
	return g_memdup2(&flows, sizeof(flows));
}

void flows_destroy(struct flows *flows)
{
	if (!flows)
		return;
	g_hash_table_unref(flows->threads);
	g_array_unref(flows->shed);
	g_free(flows);
}

void flows_start(struct flows *flows)
{
	const struct agent *agent = flows->agent;

	for (stream_id id = 0; id < MAX_FOLDED_STREAMS; id++)
		writer_fold(agent->writer, id, agent->folded_fields[id]);
}

void recorder_fold(struct recorder *recorder, stream_id stream, uint32_t summed)
{
	g_assert(stream < MAX_FOLDED_STREAMS);
	recorder->agent->folded_fields[stream] = summed;
}

/* Afterwards every loss up to `time` is known. Records come in batches, so this seldom asks. */
static void check_losses(struct flows *flows, uint64_t time)
{
	const struct agent *agent = flows->agent;
	uint64_t lost = 0;

	if (time <= flows->checked_at)
		return;
	flows->checked_at = record_clock();
	for (const struct recorder *recorder = agent->recorders;
	     recorder < agent->recorders + agent->recorder_count; recorder++)
		for (uint32_t bits = recorder->experiment->flow_loss_counters; bits;
		     bits &= bits - 1)
			lost += recorder_counter(recorder, (uint32_t)__builtin_ctz(bits));
	if (lost != flows->lost)
		flows->lost_before = record_clock();
	flows->lost = lost;
}

static void mark_gaps(const struct flows *flows, thread_id id, struct flow_thread *thread,
		      uint64_t time)
{
	struct flow_builder *builder = writer_flow(flows->agent->writer, id);

	for (; thread->shed_marks < flows->shed->len; thread->shed_marks++) {
		const struct shed_mark *mark =
			&g_array_index(flows->shed, struct shed_mark, thread->shed_marks);

		if (mark->time > time)
			break;
		flow_builder_add_mark(builder, FLOW_SHED, mark->function);
	}
	if (thread->complete_until < flows->lost_before)
		flow_builder_add_mark(builder, FLOW_LOST, EMPTY_STRING);
	thread->complete_until = MAX(thread->complete_until, time);
}

void recorder_add_to_flow(struct recorder *recorder, const struct event *call, uint64_t ended_at,
			  const struct flow_step *steps, uint32_t step_count)
{
	struct agent *agent = recorder->agent;
	struct flows *flows = agent->flows;
	struct flow_thread *thread =
		g_hash_table_lookup(flows->threads, GUINT_TO_POINTER(call->thread));

	if (agent->failure)
		return;
	if (!thread) {
		thread = g_new0(struct flow_thread, 1);
		thread->complete_until =
			agent->time_zero + catalog_thread(agent->catalog, call->thread)->start;
		g_hash_table_insert(flows->threads, GUINT_TO_POINTER(call->thread), thread);
	}
	check_losses(flows, ended_at);
	mark_gaps(flows, call->thread, thread, ended_at);
	flow_builder_add_call(writer_flow(agent->writer, call->thread), call, steps, step_count);
}

void recorder_mark_shed(struct recorder *recorder, const char *function, uint64_t time)
{
	struct agent *agent = recorder->agent;
	const struct shed_mark mark = { catalog_intern_string(agent->catalog, function), time };

	g_array_append_val(agent->flows->shed, mark);
	/* Reports estimate a shed function's time from the samples after this. */
	writer_cut_folds(agent->writer, recorder_time(recorder, time));
}

static gboolean tick_thread(void *key, void *value, void *context)
{
	const struct flows *flows = context;
	const struct agent *agent = flows->agent;
	struct flow_thread *thread = value;
	const thread_id id = GPOINTER_TO_UINT(key);
	const uint64_t end = agent->time_zero + catalog_thread(agent->catalog, id)->end;
	const uint64_t until = MIN(end, agent->now);

	if (thread->complete_until < until)
		mark_gaps(flows, id, thread, until);
	if (end + RETIREMENT_NS > agent->now)
		return false;
	writer_end_flow(agent->writer, id);
	return true;
}

void flows_tick(struct flows *flows)
{
	if (flows->agent->failure)
		return;
	check_losses(flows, flows->agent->now);
	g_hash_table_foreach_remove(flows->threads, tick_thread, flows);
}
