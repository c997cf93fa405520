/* Passes through all that some experiment probes. Then it waits for the end of its input. */
#include <dlfcn.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile block;

__attribute__((noinline)) void allocate(void)
{
	block = malloc(1000);
	free(block);
}

int main(int argc, char **argv)
{
	int threads = 0, status = 0;

	allocate();
	if (!fork()) {
		allocate();
		_exit(0);
	}
	if (wait(&status) < 0 || status || !dlopen("libm.so.6", RTLD_NOW))
		return 1;
#pragma omp parallel num_threads(2) reduction(+ : threads)
	threads += omp_in_parallel();
	MPI_Init(&argc, &argv);
	MPI_Barrier(MPI_COMM_WORLD);
	printf("%d threads\n", threads);
	fflush(stdout);
	while (getchar() != EOF)
		;
	return MPI_Finalize();
}
