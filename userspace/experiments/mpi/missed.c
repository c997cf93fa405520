#include "userspace/experiments/mpi/missed.h"

#include "base/text.h"
#include "userspace/capture/clock.h"
#include "userspace/experiments/mpi/call.h"

#define CHECK_INTERVAL_NS 5000000

static const struct {
	const char *names;
	char result;		 /* the role in which constructors return it */
	const char *destructors; /* NULL where a new handle just replaces the old one */
} kinds[HANDLE_KINDS] = {
	[KIND_COMMUNICATOR] = { "*", 'M', "MPI_Comm_*" },
	[KIND_GROUP] = { "*roup*", 'x' },
	[KIND_DATATYPE] = { "MPI_Type_*", 'x', "MPI_Type_*" },
	[KIND_WINDOW] = { "MPI_Win_*", 'x' },
};

static void note_shed(struct missed *missed, const struct mpi_definition *definition)
{
	for (int kind = 0; definition->name && kind < HANDLE_KINDS; kind++) {
		missed->constructors[kind] |= strchr(definition->signature, kinds[kind].result) &&
					      text_matches(kinds[kind].names, definition->name);
		missed->destructors[kind] |=
			!kinds[kind].destructors ||
			(strchr(definition->signature, 'f') &&
			 text_matches(kinds[kind].destructors, definition->name));
	}
}

static const struct missed *refresh(const struct mpi_call *call)
{
	struct mpi *mpi = call->mpi;
	struct missed *missed = &mpi->missed;
	const GPtrArray *functions = mpi->functions.by_number;

	for (guint i = 0; missed->shed_count != mpi->shedding.count && i < functions->len; i++)
		if (mpi->shedding.since[i])
			note_shed(missed, ((struct mpi_function *)functions->pdata[i])->definition);
	missed->shed_count = mpi->shedding.count;
	if (call->record->header.time < missed->checked_at + CHECK_INTERVAL_NS)
		return missed;

	const uint64_t lost = recorder_counter(mpi->recorder, COUNTER_LOST_RECORDS) +
			      recorder_counter(mpi->recorder, COUNTER_NO_THREAD_STATE);

	if (lost != missed->lost_records)
		missed->lost_before = record_clock();
	missed->lost_records = lost;
	missed->slow_gate = recorder_counter(mpi->recorder, COUNTER_GATE_TIMEOUTS);
	missed->checked_at = call->record->header.time;
	return missed;
}

bool handle_is_current(const struct mpi_call *call, enum handle_kind kind, uint64_t learned_at)
{
	const struct missed *missed = refresh(call);

	return learned_at >= missed->lost_before &&
	       !(missed->constructors[kind] && missed->destructors[kind]);
}

bool sees_all_constructors(const struct mpi_call *call)
{
	const struct missed *missed = refresh(call);

	return !missed->lost_records && !missed->slow_gate &&
	       !missed->constructors[KIND_COMMUNICATOR];
}
