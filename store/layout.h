/* Defines streams and metrics, singly or from constant tables such as MPI's and OpenMP's. */
#pragma once

#include "store/catalog.h"
#include "store/mpi.h"
#include "store/omp.h"

struct field_definition {
	const char *name;
	enum field_kind kind;
	metric_id metric;
};

/* A metric that exists keeps its definition. */
metric_id catalog_define_metric(struct catalog *catalog, const char *name, enum unit unit,
				metric_id parent, const char *description);
/* Adds `flags`, of enum metric_flag, and replaces the caveat. */
void catalog_mark_metric(struct catalog *catalog, metric_id id, uint32_t flags, const char *caveat);
stream_id catalog_define_stream(struct catalog *catalog, const char *name, const char *experiment,
				enum stream_kind kind, metric_id count_metric,
				const struct field_definition *fields, size_t field_count);

struct metric_layout {
	const char *name;
	enum unit unit;
	const char *description;
	const struct metric_layout *parent; /* may be NULL, and has no parent itself */
};

struct field_layout {
	const char *name;
	enum field_kind kind;
	const struct metric_layout *metric; /* may be NULL */
};

struct stream_layout {
	const char *name, *experiment;
	enum stream_kind kind;
	const struct field_layout *fields;
	size_t field_count;
	const struct metric_layout *count_metric; /* may be NULL */
};

extern const struct field_layout mpi_call_layout[CALL_FIELDS], mpi_message_layout[MESSAGE_FIELDS],
	omp_layout[OMP_FIELDS];

/* Gives NO_ID for NULL. */
metric_id layout_metric(struct catalog *catalog, const struct metric_layout *layout);
stream_id layout_stream(struct catalog *catalog, const struct stream_layout *layout);
