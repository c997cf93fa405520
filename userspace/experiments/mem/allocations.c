/* Follows allocations with probes, and through system calls alone while those are shed. */
#include <signal.h>

#include "base/clock.h"
#include "bpf/mem_alloc.h"
#include "userspace/capture/clock.h"
#include "userspace/experiments/mem/allocator.h"
#include "userspace/experiments/mem/heap.h"
#include "userspace/experiments/mem/mem.h"
#include "userspace/probes/budget.h"

#include "mem_alloc.skel.h"

/* A burst often ends, so shed probes come back after a pause, which doubles each time. */
#define FIRST_PAUSE_NS (500 * NS_PER_MS)

struct followed_process {
	bool is_probed;
	uint64_t probed_since, resumes_at; /* the latter is 0 unless its probes were shed */
	uint64_t pause;
};

struct allocations {
	struct recorder *recorder;
	struct heap *heap;
	struct mem_alloc_bpf *bpf;
	struct allocator_probes probes;
	GHashTable *processes; /* of struct followed_process, by PID */
	GHashTable *sites;     /* of struct allocation_site, by node */
	uint64_t shed_count, first_shed_at, unprobed_count, late_count;
	char *first_refusal;
};

static void allocations_destroy(void *state)
{
	struct allocations *self = state;

	allocator_probes_deinit(&self->probes);
	mem_alloc_bpf__destroy(self->bpf);
	g_hash_table_unref(self->processes);
	g_hash_table_unref(self->sites);
	g_free(self->first_refusal);
	g_free(self);
}

static bool prepare(struct allocations *self, GError **error)
{
	self->bpf = mem_alloc_bpf__open();
	if (!self->bpf)
		return fail_errno(error, "cannot open the BPF programs for allocations");
	budget_configure(self->recorder, &self->bpf->rodata_budget->budget_settings);
	links_prepare_program(self->bpf->progs.probe_allocator);
	return recorder_load(self->recorder, self->bpf->skeleton, error) &&
	       allocator_probes_init(&self->probes, self->recorder,
				     self->bpf->progs.probe_allocator, error);
}

static void *allocations_create(const struct mem *mem, GError **error)
{
	struct allocations *self = g_new0(struct allocations, 1);

	self->recorder = mem->recorder;
	self->heap = mem->heap;
	self->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	self->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!prepare(self, error))
		g_clear_pointer(&self, allocations_destroy);
	return self;
}

static struct followed_process *followed(struct allocations *self, pid_t pid)
{
	struct followed_process *process =
		g_hash_table_lookup(self->processes, GINT_TO_POINTER(pid));

	if (!process) {
		process = g_new0(struct followed_process, 1);
		g_hash_table_insert(self->processes, GINT_TO_POINTER(pid), process);
	}
	return process;
}

static void attach(struct allocations *self, pid_t pid)
{
	const struct tracked_process *tracked = recorder_process(self->recorder, pid);
	g_autoptr(GError) error = NULL;

	if (!tracked || tracked->ended_at || !tracked->space.mappings->len)
		return;

	struct followed_process *process = followed(self, pid);
	const bool was_probed = process->is_probed;

	process->resumes_at = 0;
	process->is_probed = allocator_probes_attach(&self->probes, tracked, &error);
	/* Probes go on one by one: until all are, a block could come and go half seen. */
	if (!was_probed)
		process->probed_since = record_clock();
	bpf_map__update_elem(self->bpf->maps.probed_since, &pid, sizeof(pid),
			     &process->probed_since, sizeof(process->probed_since), BPF_ANY);
	if (process->is_probed || kill(pid, 0))
		return;
	probes_detach_process(self->probes.probes, pid);
	heap_forget(self->heap, pid, recorder_time(self->recorder, recorder_now(self->recorder)),
		    true);
	if (!self->unprobed_count++)
		self->first_refusal = g_strdup(error->message);
}

static bool allocations_start(void *state, GError **error)
{
	struct allocations *self = state;

	if (mem_alloc_bpf__attach(self->bpf))
		return fail_errno(error, "cannot attach to the tracepoints of system calls");
	self->bpf->data->stopped = false;
	gates_start(self->probes.gates);

	g_autoptr(GArray) pids = target_processes(recorder_target(self->recorder));

	for (guint i = 0; i < pids->len; i++)
		attach(self, g_array_index(pids, pid_t, i));
	return true;
}

static bool is_probed_at(const struct followed_process *process, uint64_t time)
{
	return process->is_probed && time >= process->probed_since;
}

static void shed(struct allocations *self, const struct record_header *record)
{
	const pid_t pid = (pid_t)record->pid;
	struct followed_process *process = followed(self, pid);

	if (!is_probed_at(process, record->time))
		return;
	probes_detach_process(self->probes.probes, pid);
	heap_forget(self->heap, pid, recorder_time(self->recorder, record->time), true);
	process->is_probed = false;
	process->pause = MAX(process->pause * 2, FIRST_PAUSE_NS);
	process->resumes_at = record->time + process->pause;
	if (!self->shed_count++)
		self->first_shed_at = record->time;
}

/* Sets the call's thread and path. False for a call that has none. */
static bool place(struct allocations *self, const struct allocator_record *record,
		  struct heap_call *call, enum allocation_maker *maker)
{
	const struct record_header *header = &record->header;
	const struct origin origin = { call->pid, (pid_t)header->tid, header->time, record->stack };
	struct event event;

	if (!record->address || !recorder_place(self->recorder, origin, 1, &event))
		return false;

	struct allocation_site *site =
		g_hash_table_lookup(self->sites, GUINT_TO_POINTER(event.node));

	if (!site) {
		site = g_new(struct allocation_site, 1);
		*site = allocation_site_of(self->recorder, event.node);
		g_hash_table_insert(self->sites, GUINT_TO_POINTER(event.node), site);
	}
	call->thread = event.thread;
	call->path = site->path;
	*maker = site->maker;
	return true;
}

static void take_call(struct allocations *self, const struct allocator_record *record,
		      struct heap_call *call)
{
	enum allocation_maker maker;

	if (record->old)
		heap_free(self->heap, call, record->old);
	if (!place(self, record, call, &maker))
		return;
	call->has_mapping = record->has_mapping && maker == MADE_BY_GLIBC;
	heap_allocate(self->heap, call, record->address, record->size);
}

static void take_mapping(struct allocations *self, const struct allocator_record *record,
			 struct heap_call *call, bool is_probed)
{
	const bool is_anonymous = !record->is_remap ||
				  heap_knows(self->heap, call->pid, record->old, record->old_size);
	enum allocation_maker maker;

	if (record->old)
		heap_unmap(self->heap, call, record->old, record->old_size);
	if ((is_probed && record->is_inner) || !place(self, record, call, &maker))
		return;
	if ((maker == MADE_BY_PROGRAM && is_anonymous) || maker == MADE_BY_GLIBC)
		heap_map(self->heap, call, record->address, record->size);
}

static void take(struct allocations *self, const struct allocator_record *record)
{
	const struct record_header *header = &record->header;
	const bool is_probed = is_probed_at(followed(self, (pid_t)header->pid), record->began);
	struct heap_call call = { (pid_t)header->pid,
				  .time = recorder_time(self->recorder, header->time),
				  .began = recorder_time(self->recorder, record->began) };

	if (record->after_loss)
		heap_forget(self->heap, call.pid, call.time, false);
	if (header->type == RECORD_ALLOCATOR_MAPPING)
		take_mapping(self, record, &call, is_probed);
	else if (is_probed)
		take_call(self, record, &call);
}

static void allocations_handle(void *state, const struct record_header *record, size_t size)
{
	const struct allocations *self = state;

	if (record->type == RECORD_ALLOCATOR_CALL || record->type == RECORD_ALLOCATOR_MAPPING)
		take(state, (const struct allocator_record *)record);
	else if (gates_is_request(record))
		gates_answer(self->probes.gates, record);
	else if (record->type == RECORD_OVER_BUDGET)
		shed(state, record);
}

static void notice_mapping(struct allocations *self, const struct tracked_process *process,
			   const struct map_record *record)
{
	bool is_late;

	if (!allocator_probes_watch(&self->probes,
				    address_space_find(&process->space, record->start), &is_late))
		return;
	self->late_count += is_late && gates_hold_mappings(self->probes.gates);
	if (!followed(self, process->pid)->resumes_at)
		attach(self, process->pid);
}

static void notice_fork(struct allocations *self, const struct fork_record *fork, int64_t time)
{
	const struct followed_process *parent = followed(self, (pid_t)fork->parent_pid);

	heap_fork(self->heap, (pid_t)fork->parent_pid, (pid_t)fork->header.pid, time);
	if (parent->is_probed || parent->resumes_at)
		attach(self, (pid_t)fork->header.pid);
}

static void allocations_notice_task(void *state, const struct record_header *record)
{
	struct allocations *self = state;
	const pid_t pid = (pid_t)record->pid;
	const int64_t time = recorder_time(self->recorder, record->time);
	const struct tracked_process *process = recorder_process(self->recorder, pid);
	const struct fork_record *fork = (const struct fork_record *)record;

	if (record->type == RECORD_MAP && process) {
		notice_mapping(self, process, (const struct map_record *)record);
	} else if (record->type == RECORD_FORK && fork->parent_pid != record->pid) {
		notice_fork(self, fork, time);
	} else if (record->type == RECORD_NAME && ((const struct name_record *)record)->exec) {
		/* Its probes stay, since the next program most likely has the same allocator. */
		heap_end_process(self->heap, pid, time);
		g_hash_table_remove(self->processes, GINT_TO_POINTER(pid));
	} else if (record->type == RECORD_EXIT && (!process || process->ended_at)) {
		heap_end_process(self->heap, pid, time);
		g_hash_table_remove(self->processes, GINT_TO_POINTER(pid));
		probes_detach_process(self->probes.probes, pid);
	}
	gates_notice_task(self->probes.gates, record);
}

static void report_gap(struct allocations *self, const char *name, uint64_t count, const char *text,
		       const char *caveat)
{
	recorder_set_loss(self->recorder, name, UNIT_COUNT, (double)count, text);
	if (count && caveat)
		heap_mark_incomplete(self->heap, caveat);
}

static void publish_gaps(struct allocations *self)
{
	struct recorder *recorder = self->recorder;
	g_autofree char *shed_text = g_strdup_printf(
		"of the bursts of allocations were too fast for the budget, the first at %.2f s: "
		"for a while, only large blocks were followed; --budget off keeps all",
		(double)recorder_time(recorder, self->first_shed_at) / NS_PER_SECOND);
	g_autofree char *unprobed_text =
		g_strjoin("; first, ", "of the processes got no probes on their allocator",
			  self->first_refusal, NULL);

	report_gap(self, "late_allocator_probes",
		   self->late_count + gates_missed(self->probes.gates),
		   "of the processes ran before their allocator's probes were on",
		   "the file may lack a process's first allocations");
	report_gap(self, "unended_allocations",
		   recorder_counter(recorder, COUNTER_ALLOCATOR_UNENDED),
		   "of the allocator's calls were not seen to return, and are not counted", NULL);
	report_gap(self, "unprobed_allocators", self->unprobed_count, unprobed_text,
		   "the file lacks the processes whose allocator could not be probed");
	report_gap(
		self, "lost_allocations", recorder_counter(recorder, COUNTER_ALLOCATOR_LOST),
		"of the allocations and frees were lost in the kernel; a lower --budget may help",
		"the file lacks the calls that were lost, and the blocks that lived then");
	report_gap(self, "shed_allocators", self->shed_count, shed_text,
		   "the file lacks the small blocks that came or lived while the probes were shed");
}

static void allocations_tick(void *state)
{
	struct allocations *self = state;
	const struct followed_process *process;
	GHashTableIter processes;
	void *pid;

	g_hash_table_iter_init(&processes, self->processes);
	while (g_hash_table_iter_next(&processes, &pid, (void **)&process))
		if (process->resumes_at && process->resumes_at <= recorder_now(self->recorder))
			attach(self, GPOINTER_TO_INT(pid));
	publish_gaps(self);
}

static void allocations_stop(void *state)
{
	struct allocations *self = state;

	self->bpf->data->stopped = true;
	gates_stop(self->probes.gates);
	mem_alloc_bpf__detach(self->bpf);
	probes_close(self->probes.probes);
}

const struct mem_part allocations_part = {
	.create = allocations_create,
	.start = allocations_start,
	.handle = allocations_handle,
	.notice_task = allocations_notice_task,
	.tick = allocations_tick,
	.stop = allocations_stop,
	.destroy = allocations_destroy,
};
