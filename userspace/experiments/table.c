#include "userspace/experiments/table.h"

#include "symbolize/machine.h"

const struct experiment *const experiments[] = {
	&cpu_experiment, &wait_experiment, &counters_experiment, &io_experiment, &fpe_experiment,
	&mpi_experiment, &omp_experiment,  &mem_experiment,	 NULL,
};

bool experiment_runs_here(const struct experiment *experiment, GError **error)
{
	return MACHINE_IS_X86_64 || experiment->is_portable ||
	       fail(error,
		    "the %s experiment exists only for x86-64; on " MACHINE_NAME
		    ", choose from cpu, counters and mpi",
		    experiment->name);
}
