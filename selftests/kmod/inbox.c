// SPDX-License-Identifier: MIT
/* Inboxes: what passes through them, who may send, their limit, and what they leave behind. */
#include <kselftest_harness.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "inbox.h"

#define LIMIT PARAMETERS "max_user_files"

static int events_of(int fd, int timeout)
{
	struct pollfd entry = { .fd = fd, .events = POLLIN };

	require(poll(&entry, 1, timeout) >= 0);
	return entry.revents;
}

TEST(files_come_in_order)
{
	struct inbox inbox = new_inbox();
	int sender = open_device(), files[] = { new_memfd(), new_memfd(), new_memfd() };

	EXPECT_EQ(0, events_of(inbox.fd, 0));
	EXPECT_EQ(0, probe_inbox(sender, inbox.made));
	EXPECT_EQ(-EAGAIN, receive_file(inbox.fd));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, send_file(i ? sender : inbox.fd, inbox.made, files[i]));
	for (int i = 0; i < 3; i++) {
		int file;

		EXPECT_EQ(POLLIN, events_of(inbox.fd, 0));
		file = receive_file(inbox.fd);
		EXPECT_TRUE(same_file(files[i], file));
		EXPECT_EQ(FD_CLOEXEC, fcntl(file, F_GETFD));
	}
	EXPECT_EQ(0, events_of(inbox.fd, 0));
	EXPECT_EQ(-EAGAIN, receive_file(inbox.fd));
}

TEST(a_file_crosses_namespaces_and_outlasts_its_sender)
{
	struct inbox inbox;
	char text[6] = "";
	pid_t child;

	become(ALICE);
	inbox = new_inbox();
	child = spawn();
	if (!child) {
		int file = new_memfd();

		require(!close(inbox.fd) && write(file, "hello", 5) == 5);
		require(!unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWNET));
		require(new_inbox().made.realm == inbox.made.realm);
		_exit(-send_file(open_device(), inbox.made, file));
	}
	EXPECT_EQ(POLLIN, events_of(inbox.fd, 100000));
	ASSERT_EQ(0, reap(child));
	EXPECT_EQ(5, pread(receive_file(inbox.fd), text, 5, 0));
	EXPECT_STREQ("hello", text);
}

TEST(only_its_user_reaches_it_and_only_with_the_token)
{
	static const uid_t others[] = { BOB, 0 };
	int file = new_memfd(), sender = open_device();
	struct inbox inbox;

	become(ALICE);
	inbox = new_inbox();
	for (int i = 0; i < SHMEMDEV_TOKEN_SIZE; i++) {
		struct shmemdev_inbox_create wrong = inbox.made;

		wrong.token[i] ^= 1;
		EXPECT_EQ(-ENOENT, send_file(sender, wrong, file));
	}
	for (int i = 0; i < 2; i++) {
		become(others[i]);
		EXPECT_EQ(-ENOENT, send_file(sender, inbox.made, file));
		EXPECT_EQ(-ENOENT, probe_inbox(sender, inbox.made));
		EXPECT_NE(inbox.made.realm, new_inbox().made.realm);
	}
	EXPECT_EQ(-EAGAIN, receive_file(inbox.fd));
}

TEST(only_memfds_pass)
{
	struct inbox inbox = new_inbox();
	struct shmemdev_inbox_send cmd = parcel_for(inbox.made, new_memfd());
	int others[] = { inbox.fd, socket(AF_UNIX, SOCK_STREAM, 0), open("/dev", O_RDONLY),
			 open("/dev", O_TMPFILE | O_RDWR, 0600), open("/proc/version", O_RDONLY) };

	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++)
		EXPECT_EQ(-EINVAL, send_file(inbox.fd, inbox.made, others[i]));
	EXPECT_EQ(-EBADF, send_file(inbox.fd, inbox.made, -1));
	cmd.reserved = 1;
	EXPECT_EQ(-EINVAL, call(inbox.fd, SHMEMDEV_INBOX_SEND, &cmd));
	EXPECT_EQ(-EAGAIN, receive_file(inbox.fd));
}

TEST(a_descriptor_is_a_member_or_an_inbox)
{
	struct inbox inbox = new_inbox();
	struct pe pe = new_job(2, 0, CHUNK);
	struct shmemdev_inbox_create made;
	struct shmemdev_job_create job;

	EXPECT_EQ(-EISCONN, create_inbox(inbox.fd, &made));
	EXPECT_EQ(-EISCONN, create_inbox(pe.fd, &made));
	EXPECT_EQ(-EISCONN, create(inbox.fd, &job, 1, 0, CHUNK));
	EXPECT_EQ(-EISCONN, join(inbox.fd, &pe.job, 1));
	EXPECT_EQ(-ENOTCONN, try_map(inbox.fd, MAP_SHARED, 0, CHUNK));
	EXPECT_EQ(-ENOTCONN, receive_file(pe.fd));
	EXPECT_EQ(-ENOTCONN, receive_file(open_device()));
}

TEST(a_file_waits_for_a_free_descriptor)
{
	struct inbox inbox = new_inbox();
	int file = new_memfd(), last = dup(file);

	ASSERT_EQ(0, send_file(inbox.fd, inbox.made, file));
	set_limit(RLIMIT_NOFILE, last + 1);
	EXPECT_EQ(-EMFILE, receive_file(inbox.fd));
	close(last);
	EXPECT_TRUE(same_file(file, receive_file(inbox.fd)));
}

/* A lock lasts for as long as its open file, so it shows who holds that. */
TEST(closing_drops_the_files)
{
	struct inbox inbox = new_inbox();
	int sender = open_device(), file = new_memfd(), witness;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	witness = open(path, O_RDWR);
	ASSERT_EQ(0, flock(file, LOCK_EX));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, send_file(sender, inbox.made, file));
	close(receive_file(inbox.fd));
	EXPECT_EQ(-ENOENT, send_file(sender, (struct shmemdev_inbox_create){}, file));
	close(file);
	EXPECT_EQ(-1, flock(witness, LOCK_EX | LOCK_NB));
	close(inbox.fd);
	EXPECT_EQ(0, flock(witness, LOCK_EX | LOCK_NB));
	EXPECT_EQ(-ENOENT, probe_inbox(sender, inbox.made));
}

TEST(leaving_closes_it_for_all_copies)
{
	struct shmemdev_job_leave later = { sizeof(later), SHMEMDEV_LEAVE_AT_EXIT };
	struct inbox inbox = new_inbox();
	int sender = open_device(), file = new_memfd(), copy = dup(inbox.fd), witness;
	struct shmemdev_inbox_create made;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	witness = open(path, O_RDWR);
	ASSERT_EQ(0, flock(file, LOCK_EX));
	EXPECT_EQ(-ENOTCONN, call(inbox.fd, SHMEMDEV_JOB_LEAVE, &later));
	ASSERT_EQ(0, send_file(sender, inbox.made, file));
	close(file);
	EXPECT_EQ(-1, flock(witness, LOCK_EX | LOCK_NB));

	ASSERT_EQ(0, leave(inbox.fd));
	EXPECT_EQ(0, flock(witness, LOCK_EX | LOCK_NB));
	EXPECT_EQ(-ENOENT, probe_inbox(sender, inbox.made));
	EXPECT_EQ(-ENOENT, send_file(sender, inbox.made, witness));
	EXPECT_EQ(POLLHUP, events_of(copy, 0));
	EXPECT_EQ(-ENOTCONN, receive_file(copy));
	EXPECT_EQ(-ENOTCONN, leave(copy));
	EXPECT_EQ(-EISCONN, create_inbox(copy, &made));
}

FIXTURE(limit)
{
	long before;
};

FIXTURE_SETUP(limit)
{
	self->before = read_number(LIMIT, "");
	write_number(LIMIT, 4);
}

FIXTURE_TEARDOWN(limit)
{
	become(0);
	write_number(LIMIT, self->before);
}

TEST_F(limit, counts_the_inboxes_and_files_of_each_user)
{
	int file = new_memfd(), spare = open_device();
	struct shmemdev_inbox_create made;
	struct inbox one, other;

	become(ALICE);
	one = new_inbox();
	other = new_inbox();
	ASSERT_EQ(0, send_file(spare, one.made, file));
	ASSERT_EQ(0, send_file(spare, other.made, file));
	EXPECT_EQ(-EDQUOT, send_file(spare, one.made, file));
	EXPECT_EQ(-EDQUOT, create_inbox(spare, &made));
	EXPECT_EQ(0, probe_inbox(spare, one.made));

	become(BOB);
	EXPECT_EQ(0, send_file(spare, new_inbox().made, file));

	become(ALICE);
	EXPECT_LE(0, receive_file(other.fd));
	EXPECT_EQ(0, send_file(spare, one.made, file));
	close(one.fd);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(0, send_file(spare, other.made, file));
	EXPECT_EQ(-EDQUOT, send_file(spare, other.made, file));
	ASSERT_EQ(0, leave(other.fd));
	EXPECT_EQ(0, create_inbox(spare, &made));
}

TEST_HARNESS_MAIN
