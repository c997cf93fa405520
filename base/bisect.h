#pragma once

/*
 * How many of `count` sorted items pass `test`, an expression of `index` that holds for the first
 * ones only. bsearch() and GLib find equal items, but no such boundary.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is a name to declare */
#define COUNT_LEADING(index, count, test) \
	({ \
		__typeof__((count) + 0) low_ = 0, high_ = (count); \
		while (low_ < high_) { \
			const __typeof__(low_) index = low_ + (high_ - low_) / 2; \
			if (test) \
				low_ = index + 1; \
			else \
				high_ = index; \
		} \
		low_; \
	})
/* NOLINTEND(bugprone-macro-parentheses) */
