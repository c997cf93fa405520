/* The unprivileged side of `record --sudo`: it starts the agent, and sends it requests. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/own_program.h"
#include "cmd/record/agent.h"
#include "cmd/record/sudo_protocol.h"

struct sudo_agent {
	struct agent agent;
	struct channel channel;
	pid_t sudo;
};

static struct channel *channel_of(struct agent *agent)
{
	return &((struct sudo_agent *)agent)->channel;
}

static bool await_done(struct agent *agent, const char *if_gone, GError **error)
{
	g_auto(Message) answer = { 0 };
	g_autofree char *text = NULL;
	gboolean usage;

	if (!channel_receive(channel_of(agent), &answer))
		return fail(error, "%s", if_gone);
	if (answer.kind != MESSAGE_FAILED)
		return true;
	message_read(&answer, &usage, &text);
	return (usage ? fail_usage : fail)(error, "%s", text);
}

static bool sudo_start(struct agent *agent, const char *path, GError **error)
{
	channel_send(channel_of(agent), MESSAGE_START, path);
	return await_done(agent, "the agent under sudo died before it began to record", error);
}

static struct agent_news sudo_news(struct agent *agent)
{
	g_auto(Message) answer = { 0 };
	struct agent_news news = { 0 };
	struct session_status *status = &news.status;
	gboolean stopped = TRUE;

	channel_send(channel_of(agent), MESSAGE_ASK_NEWS);
	if (channel_receive(channel_of(agent), &answer) && answer.kind == MESSAGE_NEWS)
		message_read(&answer, &status->seconds, &status->events, &status->lost,
			     &status->file_size, &status->processes, &status->threads,
			     &news.notices, &stopped);
	news.stopped = stopped;
	return news;
}

static bool sudo_finish(struct agent *agent, const char *outcome, GError **error)
{
	channel_send(channel_of(agent), MESSAGE_FINISH, outcome);
	return await_done(agent, "the agent under sudo died; the file keeps what it had written",
			  error);
}

static void sudo_destroy(struct agent *agent)
{
	struct sudo_agent *remote = (struct sudo_agent *)agent;

	fclose(remote->channel.out);
	fclose(remote->channel.in);
	TEMP_FAILURE_RETRY(waitpid(remote->sudo, NULL, 0));
	g_free(remote);
}

static struct agent *spawn(const struct record_options *options, GError **error)
{
	g_autofree char *perfk = own_program_path(error);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	if (!perfk)
		return NULL;
	g_strv_builder_add_many(builder, "sudo", "--", perfk, SUDO_AGENT_COMMAND, NULL);
	g_strv_builder_addv(builder, (const char **)options->arguments);

	g_auto(GStrv) argv = g_strv_builder_end(builder);
	pid_t sudo;
	int to_agent, from_agent;

	if (!g_spawn_async_with_pipes(NULL, argv, NULL,
				      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
					      G_SPAWN_CLOEXEC_PIPES,
				      NULL, NULL, &sudo, &to_agent, &from_agent, NULL, error)) {
		g_prefix_error(error, "--sudo needs the sudo program: ");
		return NULL;
	}

	struct sudo_agent *remote = g_new(struct sudo_agent, 1);

	*remote = (struct sudo_agent){ { sudo_start, sudo_news, sudo_finish, sudo_destroy },
				       { fdopen(from_agent, "r"), fdopen(to_agent, "w") },
				       sudo };
	return &remote->agent;
}

struct agent *agent_create_sudo(const struct record_options *options, pid_t command, GError **error)
{
	g_autoptr(Agent) agent = spawn(options, error);
	const char *servers =
		options->session.debug.debuginfod ? g_getenv("DEBUGINFOD_URLS") : NULL;

	if (!agent)
		return NULL;
	channel_send(channel_of(agent), MESSAGE_CREATE, getpid(), command, servers ? servers : "",
		     options->session.events_text ?: "");
	if (!await_done(
		    agent,
		    "sudo did not start perfk's agent, so nothing was run or recorded\n"
		    "Without --sudo, perfk records your own processes. `perfk doctor` says more.",
		    error))
		return NULL;
	return g_steal_pointer(&agent);
}
