#include "analyze/causes/delays.h"

#include "analyze/causes/excess.h"
#include "analyze/causes/interval.h"
#include "base/clock.h"

/* A wait of this many sampling periods is explained by its own interval's samples. */
#define LONG_WAIT 16

/* One side's code in many like intervals, each weighted by its wait. */
struct pool {
	struct times times;
	double weighted, squared; /* the sums of length times weight, and times its square */
};

/* In nanoseconds. With pools, its node is the call that ended the intervals. */
struct account {
	struct delay delay;
	bool has_pools;
	struct pool slow, fast;
	int64_t instant; /* of its latest waits, */
	double weight;	 /* and theirs in the pools */
	/* Several may wait for one delay, at any calls. One account for them all counts it once. */
	struct account *shared;
	int64_t first_felt;
	double largest;
};

/* One wait, for the pass that takes the latest first. */
struct step {
	thread_id waiter, cause;
	node_id waiter_node;
	uint32_t place;	  /* of its epoch in the waiter's lane */
	uint32_t charges; /* how many it has in the other spool */
	double length;
	double scale; /* the cost of each nanosecond that the cause was late */
	double late;  /* the cause's excess and its own waits */
	struct own_waits own;
};

struct charge {
	struct account *account;
	double excess;
	bool guessed;
};

struct delays {
	struct course *course;
	metric_id unexplained;
	GHashTable *accounts;
	GPtrArray *account_order;
	struct spool *steps, *charges;
	/* Of the wait at hand. */
	int64_t start; /* of its interval */
	struct times slow, fast, slow_code, fast_code;
	GArray *excesses;
};

static guint hash_account(const void *key)
{
	const struct delay *delay = key;

	return (delay->thread * 0x9e3779b1U + delay->node) * 0x85ebca6bU + delay->waited;
}

static gboolean same_account(const void *left, const void *right)
{
	const struct account *a = left, *b = right;

	return a->delay.thread == b->delay.thread && a->delay.node == b->delay.node &&
	       a->delay.waited == b->delay.waited && a->has_pools == b->has_pools;
}

static void free_account(void *data)
{
	struct account *account = data;

	times_deinit(&account->slow.times);
	times_deinit(&account->fast.times);
	g_free(account);
}

struct delays *delays_create(struct course *course, metric_id unexplained)
{
	struct delays *delays = g_new(struct delays, 1);

	*delays = (struct delays){
		.course = course,
		.unexplained = unexplained,
		.accounts = g_hash_table_new(hash_account, same_account),
		.account_order = g_ptr_array_new_with_free_func(free_account),
		.steps = spool_create(sizeof(struct step)),
		.charges = spool_create(sizeof(struct charge)),
		.excesses = g_array_new(false, false, sizeof(struct excess)),
	};
	return delays;
}

void delays_destroy(struct delays *delays)
{
	if (!delays)
		return;
	g_hash_table_unref(delays->accounts);
	g_ptr_array_unref(delays->account_order);
	spool_destroy(delays->steps);
	spool_destroy(delays->charges);
	times_deinit(&delays->slow);
	times_deinit(&delays->fast);
	times_deinit(&delays->slow_code);
	times_deinit(&delays->fast_code);
	g_array_unref(delays->excesses);
	g_free(delays);
}

void delays_give_up(struct delays *delays, thread_id waiter, node_id node, double time)
{
	if (time < 1e-3) /* rounding */
		return;
	profile_add(delays->course->model->profile, delays->unexplained,
		    paths_marker(&delays->course->paths, node, UNEXPLAINED_NAME), waiter,
		    time / NS_PER_SECOND);
}

static struct account *find_account(struct delays *delays, const struct account *key)
{
	struct account *account = g_hash_table_lookup(delays->accounts, key);

	if (!account) {
		account = g_memdup2(key, sizeof(*key));
		account->first_felt = INT64_MIN;
		g_hash_table_add(delays->accounts, account);
		g_ptr_array_add(delays->account_order, account);
	}
	return account;
}

static struct account *account_for(struct delays *delays, const struct stall *stall, node_id node,
				   bool has_pools)
{
	struct account key = { { stall->cause, node, stall->waiter_node }, has_pools };
	struct account *account = find_account(delays, &key);

	key.delay.waited = NO_ID;
	account->shared = account->shared ?: find_account(delays, &key);
	if (delays->start >= account->shared->first_felt) {
		account->shared->first_felt = stall->end;
		account->shared->largest = 0;
	}
	if (account->instant != stall->end)
		account->weight = 0;
	account->instant = stall->end;
	return account;
}

/* `shown` is the share of the wait that lies within the chosen time. */
static void make_charge(struct delays *delays, struct step *step, struct account *account,
			struct excess excess, double shown)
{
	const double more = MAX(excess.time * shown - account->shared->largest, 0);

	account->delay.longer += more;
	account->shared->largest += more;
	spool_append(delays->charges, &(struct charge){ account, excess.time, excess.guessed });
	step->charges++;
	step->late += excess.time;
}

/* Samples that the pool has with the weight `before` tell no more for coming again. */
static void add_to_pool(struct paths *paths, struct pool *pool, const struct times *code,
			double weight, double before)
{
	const double length = times_estimated(code);

	times_add_all(&pool->times, paths, code, weight);
	pool->weighted += length * weight;
	pool->squared += length * weight * (weight + 2 * before);
}

static void take_in_code(struct delays *delays, struct times *times, struct times *code)
{
	times_resolve(code, &delays->course->paths, delays->course->period);
	times_add_all(times, &delays->course->paths, code, 1);
	code->count = 0;
}

/* Charges the calls, and the code if its samples suffice. Returns the rest's account, or NULL. */
static struct account *charge_excess(struct delays *delays, const struct stall *stall,
				     struct step *step, double shown)
{
	const double period = delays->course->period;

	if ((double)(stall->end - stall->start) >= LONG_WAIT * period) {
		take_in_code(delays, &delays->slow, &delays->slow_code);
		take_in_code(delays, &delays->fast, &delays->fast_code);
	}
	find_excess(&delays->course->paths, (struct side){ &delays->slow, period },
		    (struct side){ &delays->fast, period }, delays->excesses);
	for (guint i = 0; i < delays->excesses->len; i++) {
		const struct excess excess = g_array_index(delays->excesses, struct excess, i);

		make_charge(delays, step, account_for(delays, stall, excess.node, false), excess,
			    shown);
	}

	const double more =
		times_estimated(&delays->slow_code) - times_estimated(&delays->fast_code);

	if (more <= 0)
		return NULL;

	struct account *account = account_for(delays, stall, stall->cause_node, true);

	make_charge(delays, step, account, (struct excess){ .time = more }, shown);
	return account;
}

void delays_add(struct delays *delays, const struct stall *stall, const struct lane *waiter,
		const struct lane *cause)
{
	struct paths *paths = &delays->course->paths;
	const struct interval interval = find_interval(stall, waiter, cause);
	const struct epoch *epoch = lane_epoch(waiter, waiter->closed - 1);
	const double length = (double)(stall->end - stall->start);
	const double cost = (double)model_time_within(delays->course->model, stall->waiter,
						      stall->start, stall->end);
	struct step step = { stall->waiter, stall->cause, stall->waiter_node,
			     (waiter->closed - 1) % HISTORY,
			     .length = (double)(epoch->end - epoch->work_end) };

	delays->start = interval.start;
	gather_interval(waiter, interval.start, &delays->fast, &delays->fast_code);
	step.own = gather_interval(cause, interval.start, &delays->slow, &delays->slow_code);
	step.late = step.own.time;
	times_merge(&delays->slow, paths);

	struct account *pooled = charge_excess(delays, stall, &step, cost / length);
	const bool is_capped = stall->kind == STALL_PAIR && !interval.is_cut;

	if (step.late > 0)
		step.scale = cost / (is_capped ? MAX(step.late, length) : step.late);
	delays_give_up(delays, stall->waiter, stall->waiter_node, cost - step.scale * step.late);
	spool_append(delays->steps, &step);
	if (!pooled)
		return;

	/* A wait outside the chosen time can still cause one within it. */
	const double weight = MAX(step.scale, 1e-6);

	add_to_pool(paths, &pooled->slow, &delays->slow_code, weight, pooled->weight);
	add_to_pool(paths, &pooled->fast, &delays->fast_code, weight, 0);
	pooled->weight += weight;
}

/* `rates` has, for each thread and place, the cost that each nanosecond of that wait caused. */
static void take_step(struct delays *delays, const struct step *step, struct spool_cursor *charges,
		      double *rates)
{
	double *own_rate = &rates[(size_t)step->waiter * HISTORY + step->place];
	const double passed = *own_rate * step->length;

	*own_rate = 0;
	if (step->late <= 0) {
		delays_give_up(delays, step->waiter, step->waiter_node, passed);
		return;
	}

	const double rate = step->scale + passed / step->late;
	const struct charge *charge = NULL;

	for (uint32_t i = 0; i < step->charges && (charge = spool_next(charges)); i++) {
		struct delay *delay = &charge->account->delay;

		delay->short_term += charge->excess * step->scale;
		delay->long_term += charge->excess * passed / step->late;
		delay->guessed += charge->guessed ? charge->excess * rate : 0;
	}
	for (uint32_t bits = step->own.epochs; bits; bits &= bits - 1) {
		const uint32_t place = __builtin_ctz(bits);

		rates[(size_t)step->cause * HISTORY + place] +=
			rate * (place == step->own.first ? step->own.first_share : 1);
	}
}

static void append_share(struct spool *found, struct delay delay, double share)
{
	share /= NS_PER_SECOND;
	delay.short_term *= share;
	delay.long_term *= share;
	delay.longer *= share;
	delay.pooled *= share;
	delay.guessed *= share;
	if (delay.short_term + delay.long_term > 0)
		spool_append(found, &delay);
}

static struct side resolve_pool(struct course *course, struct pool *pool)
{
	const double grain =
		pool->weighted > 0 ? course->period * pool->squared / pool->weighted : 0;

	times_resolve(&pool->times, &course->paths, grain);
	return (struct side){ &pool->times, grain };
}

static void share_out(struct delays *delays, struct account *account, struct spool *found)
{
	const struct side slow = resolve_pool(delays->course, &account->slow);
	const struct side fast = resolve_pool(delays->course, &account->fast);
	const double sum = find_excess(&delays->course->paths, slow, fast, delays->excesses);
	struct delay delay = account->delay;

	delay.pooled = delay.short_term + delay.long_term;
	for (guint i = 0; i < delays->excesses->len; i++) {
		const struct excess *excess = &g_array_index(delays->excesses, struct excess, i);

		delay.node = excess->node;
		delay.guessed = excess->guessed ? delay.pooled : 0;
		append_share(found, delay, excess->time / sum);
	}
	if (sum > 0)
		return;
	delay.node = paths_gap(&delays->course->paths, ROOT_NODE, account->delay.node);
	delay.guessed = delay.pooled;
	append_share(found, delay, 1);
}

static int by_thread(const void *left, const void *right)
{
	const struct account *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->delay.thread > b->delay.thread) - (a->delay.thread < b->delay.thread);
}

bool delays_finish(struct delays *delays, struct spool *found, GError **error)
{
	const size_t threads = catalog_count(delays->course->model->catalog, TABLE_THREADS);
	g_autofree double *rates = g_new0(double, (threads * HISTORY));
	struct spool_cursor steps, charges;

	spool_cursor_init(&steps, delays->steps, true);
	spool_cursor_init(&charges, delays->charges, true);
	for (const struct step *step; (step = spool_next(&steps));)
		take_step(delays, step, &charges, rates);
	g_ptr_array_sort(delays->account_order, by_thread);
	for (guint i = 0; i < delays->account_order->len; i++) {
		struct account *account = delays->account_order->pdata[i];

		if (account->delay.waited == NO_ID)
			continue;
		if (account->has_pools)
			share_out(delays, account, found);
		else
			append_share(found, account->delay, 1);
	}
	return spool_check(delays->steps, error) && spool_check(delays->charges, error) &&
	       spool_check(found, error);
}
