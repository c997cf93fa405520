/* The io experiment's metrics and events. */
#pragma once

#include "userspace/experiments/io/paths.h"
#include "userspace/recorder.h"

struct io_stream;

/* Defines them. It borrows its arguments. */
struct io_stream *io_stream_create(struct recorder *recorder, struct io_paths *paths);
void io_stream_destroy(struct io_stream *stream);

void io_stream_add_call(struct io_stream *stream, const struct io_record *record);
void io_stream_add_sum(struct io_stream *stream, const struct sum_key *key,
		       const struct io_sum *sum);

void io_stream_flush(struct io_stream *stream);

/* Reports the calls whose paths are lost or cut. */
void io_stream_publish_losses(const struct io_stream *stream);
