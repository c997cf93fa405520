/* The few kernel fields that perfk reads. CO-RE finds their real places when a program loads. */
#pragma once

#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define KERNEL_TYPE __attribute__((preserve_access_index))

#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_USER_WORKER 0x00004000 /* such as vhost's threads */
#define PF_KTHREAD 0x00200000
#define PF_NO_USER_CODE (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
} KERNEL_TYPE;

struct mm_struct {
	unsigned long exec_vm, start_code, end_code, start_brk, brk, start_stack;
} KERNEL_TYPE;

struct thread_struct {
	unsigned long fsbase;
} KERNEL_TYPE;

struct uprobe_task {
	unsigned long vaddr, xol_vaddr;
	void *active_uprobe;
} KERNEL_TYPE;

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	unsigned int in_execve : 1;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct uprobe_task *utask;
	struct thread_struct thread;
} KERNEL_TYPE;

/* Stops the compiler from moving a bounds check to where the verifier no longer sees it. */
#define OPAQUE(variable) asm volatile("" : "+r"(variable))

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
