// Preloaded into a rank, this keeps it in the first fence of MPI_Init a second longer
// than the other ranks, as a busy node can.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

typedef void (*callback)(int status, void *data);
typedef int (*fence)(void *, size_t, void *, size_t, callback, void *);

static callback release;

static void *release_late(void *data) {
	sleep(1);
	release(0, data);
	return NULL;
}

static void hold(int status, void *data) {
	pthread_t thread;
	pthread_create(&thread, NULL, release_late, data);
}

int PMIx_Fence_nb(void *ranks, size_t n, void *options, size_t m, callback done, void *data) {
	fence real = (fence)dlsym(dlopen("libpmix.so.2", RTLD_NOW), "PMIx_Fence_nb");
	if (!release) {
		release = done;
		done = hold;
	}
	return real(ranks, n, options, m, done, data);
}
