/* What MPI's functions and libraries are called, for recording and analysis alike. */
#pragma once

#include <stdbool.h>

/* "MPI_Send" for any binding's name of it, such as "pmpi_send_f08_"; else NULL. Free it. */
char *mpi_name_of_binding(const char *symbol);

/* Whether a function, by its name in C, only asks whether something has happened yet. */
bool is_mpi_poll(const char *function);

/* Whether a file holds MPI's functions, for any language. */
bool is_mpi_library(const char *path);
/* Whether it is one of those or of their inner libraries, whose own calls are not the user's. */
bool is_part_of_mpi(const char *path);
