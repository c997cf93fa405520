#include "userspace/stacks/remote.h"

#include <sys/uio.h>

#include "userspace/capture/clock.h"

static void append_dump(GByteArray *record, const struct remote_stack *stack)
{
	const uint64_t start = (stack->registers.value[REGISTER_SP] - RED_ZONE_BYTES) & -PAGE_BYTES;
	const uint64_t wanted =
		stack->top > start ? (stack->top - start) / PAGE_BYTES + 1 : DUMP_PAGES;
	const size_t pages = MIN(wanted, DUMP_PAGES), at = record->len;
	struct stack_dump dump = { .known_registers = stack->registers.known };
	struct iovec remote[DUMP_PAGES];

	/* A page each, since a read stops at the first piece that fails. */
	for (size_t i = 0; i < pages; i++)
		remote[i] =
			(struct iovec){ (void *)(uintptr_t)(start + i * PAGE_BYTES), PAGE_BYTES };
	g_byte_array_set_size(record, at + sizeof(dump) + pages * PAGE_BYTES);

	const struct iovec local = { record->data + at + sizeof(dump), pages * PAGE_BYTES };
	const ssize_t size = process_vm_readv(stack->tid, &local, 1, remote, pages, 0);

	memcpy(dump.registers, stack->registers.value, sizeof(dump.registers));
	dump.parts[0].address = start;
	dump.parts[0].size = MAX(size, 0);
	memcpy(record->data + at, &dump, sizeof(dump));
	g_byte_array_set_size(record, at + sizeof(dump) + dump.parts[0].size);
}

GByteArray *remote_stack_record(const struct remote_stack *stack, bool walk)
{
	const struct stack_record head = {
		.header = { .type = RECORD_STACK,
			    .experiment = CORE_EXPERIMENT,
			    .pid = stack->pid,
			    .tid = stack->tid,
			    .time = record_clock() },
		.key = stack->key,
		.stopped_at = stack->registers.value[REGISTER_PC],
		.kernel_count = walk ? MIN(stack->kernel_count, MAX_KERNEL_FRAMES) : 0,
		.end = walk ? STACK_DUMPED : STACK_NOT_WALKED,
	};
	GByteArray *record = g_byte_array_new();

	g_byte_array_append(record, (const void *)&head, sizeof(head));
	if (head.kernel_count)
		g_byte_array_append(record, (const void *)stack->kernel_frames,
				    head.kernel_count * sizeof(uint64_t));
	if (walk)
		append_dump(record, stack);
	return record;
}
