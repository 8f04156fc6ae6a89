// Preloaded, this hides the link through which SLURM loads PMIx, as on a machine
// without libpmix-dev. Open MPI finds the library by its full name, and still works.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fnmatch.h>

void *dlopen(const char *file, int flags) {
	void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
	return real(file && fnmatch("*libpmix.so", file, 0) == 0 ? "/no/libpmix.so" : file, flags);
}
