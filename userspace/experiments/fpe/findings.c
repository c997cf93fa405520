#include "userspace/experiments/fpe/findings.h"

#include "userspace/experiments/fpe/settings.h"

enum {
	FIELD_KIND,
	FIELD_EVIDENCE,
	FIELD_FIRST_COUNT,
	FIELD_COUNT = FIELD_FIRST_COUNT + FPE_KIND_COUNT,
};

static const struct {
	const char *name;
	const char *marker; /* stands for the call path of a record without a stack */
} evidences[FPE_EVIDENCE_COUNT] = {
	[FPE_TRAPPED] = { "trap", TRUNCATED_NAME },
	[FPE_SEEN_RUNNING] = { "flag", "[off the CPU]" },
	[FPE_SEEN_AT_EXIT] = { "flag at exit", "[exit]" },
	[FPE_SEEN_AT_ATTACH] = { "flag at attach", "[before the recording]" },
	[FPE_INHERITED] = { "inherited flag", "[thread start]" },
	[FPE_SEEN_IN_X87] = { "x87 flag", TRUNCATED_NAME },
	[FPE_SEEN_MASKED] = { "untrapped flag", TRUNCATED_NAME },
};

/* What is known of one thread's flags. */
struct sighted {
	uint32_t kinds;
	size_t waiting_count;
	struct event waiting[FPE_KIND_COUNT]; /* for their call path */
	uint32_t waiting_kinds[FPE_KIND_COUNT];
};

struct findings {
	struct recorder *recorder;
	bool trapping;
	metric_id all;
	stream_id traps, flags;
	GHashTable *sighted; /* by thread_id */
	uint64_t records[FPE_EVIDENCE_COUNT];
};

/* Only once there is a count, since every view repeats the caveat. */
static void mark_as_estimate(const struct findings *findings)
{
	catalog_mark_metric(recorder_catalog(findings->recorder), findings->all, METRIC_ESTIMATED,
			    "counts each thread's flag once, where the thread was when it was "
			    "seen; -e fpe=trap finds places and counts");
}

struct findings *findings_create(struct recorder *recorder, bool trapping)
{
	struct findings *findings = g_new0(struct findings, 1);
	struct field_definition fields[FIELD_COUNT] = {
		[FIELD_KIND] = { "kind", FIELD_STRING, NO_ID },
		[FIELD_EVIDENCE] = { "evidence", FIELD_STRING, NO_ID },
	};

	findings->recorder = recorder;
	findings->trapping = trapping;
	findings->sighted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	findings->all = recorder_define_metric(recorder, "fpe", UNIT_COUNT, NO_ID,
					       "floating-point exceptions");
	for (size_t i = 0; i < FPE_KIND_COUNT; i++) {
		g_autofree char *name = g_strconcat("fpe_", fpe_kinds[i].name, NULL);

		fields[FIELD_FIRST_COUNT + i] = (struct field_definition){
			fpe_kinds[i].name, FIELD_INTEGER,
			recorder_define_metric(recorder, name, UNIT_COUNT, findings->all,
					       fpe_kinds[i].description)
		};
	}
	findings->flags = recorder_define_stream(recorder, "fpe_flags", STREAM_SAMPLES, NO_ID,
						 fields, FIELD_COUNT);
	if (trapping)
		findings->traps = recorder_define_stream(recorder, "fpe_traps", STREAM_TRACE, NO_ID,
							 fields, FIELD_COUNT);
	return findings;
}

void findings_destroy(struct findings *findings)
{
	if (!findings)
		return;
	g_hash_table_unref(findings->sighted);
	g_free(findings);
}

static void emit(struct findings *findings, struct event event, uint32_t kinds,
		 enum fpe_evidence evidence)
{
	struct catalog *catalog = recorder_catalog(findings->recorder);
	const bool counts =
		findings->trapping ? evidence == FPE_TRAPPED : evidence != FPE_INHERITED;

	if (counts && kinds && !findings->trapping)
		mark_as_estimate(findings);
	for (size_t i = 0; i < FPE_KIND_COUNT; i++) {
		int64_t fields[FIELD_COUNT] = { 0 };

		if (!(kinds & fpe_kinds[i].bit))
			continue;
		fields[FIELD_KIND] = catalog_intern_string(catalog, fpe_kinds[i].name);
		fields[FIELD_EVIDENCE] = catalog_intern_string(catalog, evidences[evidence].name);
		fields[FIELD_FIRST_COUNT + i] = counts;
		event.stream = evidence == FPE_TRAPPED ? findings->traps : findings->flags;
		event.fields = fields;
		recorder_emit(findings->recorder, &event);
	}
}

/* `node` is NO_ID when no call path is to be had. */
static void emit_waiting(struct findings *findings, struct sighted *sighted, node_id node)
{
	for (size_t i = 0; i < sighted->waiting_count; i++) {
		if (node != NO_ID)
			sighted->waiting[i].node = node;
		emit(findings, sighted->waiting[i], sighted->waiting_kinds[i], FPE_SEEN_RUNNING);
	}
	sighted->waiting_count = 0;
}

static struct sighted *sighted_in(struct findings *findings, thread_id thread)
{
	struct sighted *sighted = g_hash_table_lookup(findings->sighted, GUINT_TO_POINTER(thread));

	if (!sighted) {
		sighted = g_new0(struct sighted, 1);
		g_hash_table_insert(findings->sighted, GUINT_TO_POINTER(thread), sighted);
	}
	return sighted;
}

static void add_sighting(struct findings *findings, const struct fpe_record *record,
			 struct event event)
{
	struct sighted *sighted = sighted_in(findings, event.thread);
	const uint32_t kinds = record->kinds & FPE_ALL_KINDS & ~sighted->kinds;

	if (record->header.type == RECORD_FPE_PATH) {
		emit_waiting(findings, sighted, event.node);
		return;
	}
	if (!kinds)
		return;
	findings->records[record->evidence]++;
	if (record->evidence != FPE_INHERITED)
		sighted->kinds |= kinds;
	if (record->evidence == FPE_SEEN_RUNNING) {
		sighted->waiting[sighted->waiting_count] = event;
		sighted->waiting_kinds[sighted->waiting_count++] = kinds;
		return;
	}
	emit_waiting(findings, sighted, NO_ID);
	emit(findings, event, kinds, record->evidence);
}

void findings_add(struct findings *findings, const struct fpe_record *record)
{
	const struct record_header *header = &record->header;
	const struct origin origin = { (pid_t)header->pid, (pid_t)header->tid, header->time,
				       record->stack };
	struct event event = { 0 };

	if (record->evidence >= FPE_EVIDENCE_COUNT ||
	    !(record->stack ? recorder_place(findings->recorder, origin, 1, &event)
			    : recorder_place_under(findings->recorder, origin,
						   evidences[record->evidence].marker, &event)))
		return;
	if (header->type == RECORD_FPE && record->evidence == FPE_TRAPPED)
		emit(findings, event, record->kinds, FPE_TRAPPED);
	else
		add_sighting(findings, record, event);
}

void findings_tick(struct findings *findings)
{
	const uint64_t *records = findings->records;

	recorder_set_loss(findings->recorder, "inherited_flags", UNIT_COUNT,
			  (double)records[FPE_INHERITED],
			  "threads began with a flag of their creator's, which hides whether they "
			  "raised it too; -e fpe=trap tells");
	recorder_set_loss(findings->recorder, "untrapped_flags", UNIT_COUNT,
			  (double)(records[FPE_SEEN_IN_X87] + records[FPE_SEEN_MASKED]),
			  "times a flag showed exceptions that did not trap, and are not counted: "
			  "on the x87, or while they were masked");
}

void findings_finish(struct findings *findings)
{
	GHashTableIter threads;
	struct sighted *sighted;

	g_hash_table_iter_init(&threads, findings->sighted);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&sighted))
		emit_waiting(findings, sighted, NO_ID);
}
