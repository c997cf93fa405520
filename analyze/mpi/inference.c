#include "analyze/mpi/inference.h"

struct corrector {
	struct mpi_usage *usage;
	const struct selection *selection;
	struct inference_counts *counts;
};

static bool hides_size(const struct matched_message *message)
{
	return message->receive.flags & (MESSAGE_SIZE_IS_BOUND | MESSAGE_SIZE_UNKNOWN);
}

struct correction correction_of(const struct matched_message *message)
{
	const bool has_send = message->certain && message->send.start.thread != NO_ID;
	const bool has_size = message->certain && hides_size(message) && message->bytes >= 0 &&
			      message->receive.bytes >= 0;

	return (struct correction){
		.extra_bytes = has_size ? message->bytes - message->receive.bytes : 0,
		.source = has_send ? message->send.rank : MPI_NONE,
		.tag = has_send ? message->tag : MPI_NONE,
		.size_inferred = has_size,
	};
}

int64_t corrected_bytes(int64_t bytes, int64_t extra)
{
	int64_t sum;

	return __builtin_add_overflow(bytes, extra, &sum) ? bytes : sum;
}

static void correct_usage(void *context, const struct matched_message *message)
{
	const struct corrector *corrector = context;
	const struct traced_call *call = &message->receive.start;
	const struct correction correction = correction_of(message);

	if (call->thread == NO_ID ||
	    !model_holds(corrector->selection->model, call->thread, call->enter) ||
	    !(hides_size(message) || message->source_hidden))
		return;

	const char *function = catalog_string(corrector->selection->catalog, call->function);
	struct mpi_cell *cell =
		mpi_usage_find(corrector->usage, call->thread, call->node, function);

	if (!cell)
		return;
	corrector->counts->sizes.hidden += hides_size(message);
	corrector->counts->sizes.inferred += correction.size_inferred;
	corrector->counts->sources.hidden += message->source_hidden;
	corrector->counts->sources.inferred +=
		message->source_hidden && correction.source != MPI_NONE;
	cell->sums.bytes += (double)correction.extra_bytes;
	/* A call that starts several receives keeps the class of their buffers. */
	if (correction.extra_bytes && !g_str_equal(function, "MPI_Startall")) {
		const int64_t bytes = corrected_bytes(call->bytes, correction.extra_bytes);

		mpi_sums_count_size(&cell->sums, call->size_class, -1);
		mpi_sums_count_size(&cell->sums, message_size_class(bytes), 1);
	}
}

bool infer_usage(struct mpi_usage *usage, const struct selection *selection,
		 struct inference_counts *counts, GError **error)
{
	if (!usage->streams.is_trace)
		return true;

	struct corrector corrector = { usage, selection, counts };
	const struct match_handlers handlers = { .message = correct_usage,
						 .unmatched = correct_usage,
						 .context = &corrector };
	g_autoptr(Matcher) matcher =
		matcher_create(selection->model->reader, ALIGNED_CLOCKS, handlers, error);

	return matcher && matcher_run(matcher, error);
}
