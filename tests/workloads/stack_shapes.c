/* Stacks that are hard to unwind. Each mode burns SECONDS of CPU time on top of one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "modes.h"

#ifndef SECONDS
#define SECONDS 0.3
#endif

/* Overwrites the registers that its callers' frames are found by, so they must be restored. */
FRAME void leaf(void)
{
#ifdef __x86_64__
	__asm__ volatile("xor %%ebx, %%ebx; xor %%r10d, %%r10d" ::: "rbx", "r10");
#endif
	BURN(SECONDS);
}

FRAME void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
}

FRAME void recursion(char **arguments)
{
	descend(atoi(arguments[0]));
}

static volatile sig_atomic_t waiting, handled;

FRAME void handler(int number)
{
	if (waiting && !handled) {
		leaf();
		handled = 1;
	}
}

FRAME void interrupted(void)
{
	for (waiting = 1; !handled;)
		;
}

FRAME void in_handler(char **arguments)
{
	stack_t alternate = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	check(sigaltstack(&alternate, NULL) == 0, "sigaltstack");
	struct sigaction action = { .sa_handler = handler };
	action.sa_flags = strcmp(arguments[0], "alternate") == 0 ? SA_ONSTACK : 0;
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
	interrupted();
	signal(SIGALRM, SIG_IGN);
}

FRAME void *thread_body(void *unused)
{
	leaf();
	return NULL;
}

FRAME void in_thread(char **arguments)
{
	pthread_t thread;
	check(!pthread_create(&thread, NULL, thread_body, NULL) && !pthread_join(thread, NULL),
	      "thread");
}

#define REPEAT(batch, statement) \
	for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + SECONDS; \
	     seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) \
		for (int repetition = 0; repetition < (batch); repetition++) \
	statement

/* The C library's labs, under a name that the compiler does not know. */
long library_labs(long) __asm__("labs");

FRAME void through_plt(char **arguments)
{
	REPEAT(100000, library_labs(repetition));
}

FRAME void in_vdso(char **arguments)
{
	REPEAT(10000, seconds_on(CLOCK_MONOTONIC_COARSE));
}

static char buffer[1 << 16];

FRAME void read_zeros(int fd)
{
	REPEAT(10, check(read(fd, buffer, sizeof(buffer)) > 0, "read"));
}

FRAME void write_nothing(int fd)
{
	REPEAT(1000, check(write(fd, buffer, 1) > 0, "write"));
}

FRAME void in_kernel(char **arguments)
{
	read_zeros(open("/dev/zero", O_RDONLY));
	write_nothing(open("/dev/null", O_WRONLY));
}

/* With -mforce-drap, gcc keeps this frame's address in r10 and then in a slot below rbp. */
FRAME void realigned_by_compiler(char **arguments)
{
	_Alignas(256) char aligned[256];
	char variable[strlen(arguments[-1])];
	__asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
	leaf();
}

#ifdef __x86_64__
/* As the dynamic linker's resolver does. */
void realigned_in_rbx(char **arguments);
__asm__(".pushsection .text\n"
	".globl realigned_in_rbx\n"
	".type realigned_in_rbx, @function\n"
	"realigned_in_rbx:\n"
	".cfi_startproc\n"
	"push %rbx\n"
	".cfi_adjust_cfa_offset 8\n"
	".cfi_offset rbx, -16\n"
	"mov %rsp, %rbx\n"
	".cfi_def_cfa_register rbx\n"
	"and $-256, %rsp\n"
	"sub $256, %rsp\n"
	"call leaf\n"
	"mov %rbx, %rsp\n"
	".cfi_def_cfa_register rsp\n"
	"pop %rbx\n"
	".cfi_adjust_cfa_offset -8\n"
	".cfi_restore rbx\n"
	"ret\n"
	".cfi_endproc\n"
	".size realigned_in_rbx, . - realigned_in_rbx\n"
	".popsection");
#endif

FRAME __attribute__((noreturn)) void never_returns(void)
{
	leaf();
	exit(0);
}

/* Its return address lies past its last byte. */
FRAME void ends_with_call(char **arguments)
{
	never_returns();
}

INLINED void inner_inlined(void)
{
	leaf();
}

INLINED void outer_inlined(void)
{
	inner_inlined();
}

FRAME void inlining(char **arguments)
{
	outer_inlined();
}

FRAME int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "recursion", recursion },
		{ "in_handler", in_handler },
		{ "through_plt", through_plt },
		{ "in_vdso", in_vdso },
		{ "in_kernel", in_kernel },
		{ "realigned_by_compiler", realigned_by_compiler },
#ifdef __x86_64__
		{ "realigned_in_rbx", realigned_in_rbx },
#endif
		{ "in_thread", in_thread },
		{ "ends_with_call", ends_with_call },
		{ "inlining", inlining },
		{ NULL },
	};
	find_mode(modes, argv[1])->run(argv + 2);
	return 0;
}
