#pragma once

#include "store/catalog.h"

/* The part of `first` down to the last call that both paths are in, be it at different lines. */
node_id shared_call(const struct catalog *catalog, node_id first, node_id second);
