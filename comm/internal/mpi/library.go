package mpi

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ebitengine/purego"

	"github.com/taskfarm-hpc/farm/comm/internal/launcher"
)

// The two binary interfaces. Intel MPI, Cray MPICH and MVAPICH share MPICH's.
const (
	openMPI = "Open MPI"
	mpich   = "MPICH"
)

const (
	libraryVariable  = "TASKFARM_MPI_LIB"
	threadSerialized = 2
)

// library is a loaded MPI: the addresses of its functions, and the constants in
// which the two ABIs differ.
type library struct {
	path, abi string
	handle    uintptr

	world, byteType, anySource, ignoreStatus uintptr

	initThread, finalize, commRank, commSize, libraryVersion uintptr
	isend, issend, irecv, ibarrier, test, cancel             uintptr
}

// open loads the library that belongs to the launcher.
func open(kind launcher.Kind) (*library, error) {
	if path := os.Getenv(libraryVariable); path != "" {
		lib, err := load(path)
		if err != nil {
			return nil, fmt.Errorf("cannot use %s=%s: %w", libraryVariable, path, err)
		}
		return lib, nil
	}
	names := libraryNames(kind)
	var reasons []string
	for _, path := range slices.Concat(besideLauncher(names), names) {
		lib, err := load(path)
		if err == nil {
			return lib, nil
		}
		reasons = append(reasons, err.Error())
	}
	return nil, fmt.Errorf("found no MPI library: load your site's MPI module, or set %s to the library's path\n  %s",
		libraryVariable, strings.Join(reasons, "\n  "))
}

// Installed returns the ABI of the library that a launcher should be chosen for.
func Installed() (abi string, err error) {
	defer keepSignalHandlers()()
	lib, err := open(launcher.SrunPMIx) // which any library may serve
	if err != nil {
		return "", err
	}
	return lib.abi, nil
}

func libraryNames(kind launcher.Kind) []string {
	ofOpenMPI := []string{"libmpi.so.40"}
	ofMPICH := []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"}
	if runtime.GOOS == "darwin" {
		ofOpenMPI, ofMPICH = []string{"libmpi.40.dylib"}, []string{"libmpi.12.dylib"}
	}
	switch kind {
	case launcher.OpenMPI:
		return ofOpenMPI
	case launcher.Hydra:
		return ofMPICH
	case launcher.SrunPMIx:
		return slices.Concat(ofOpenMPI, ofMPICH)
	default:
		return slices.Concat(ofMPICH, ofOpenMPI)
	}
}

// besideLauncher finds libraries installed with our parent process or with the
// mpirun on PATH. Conda, Homebrew and Spack keep theirs off the loader's path.
func besideLauncher(names []string) (paths []string) {
	mpirun, _ := exec.LookPath("mpirun")
	for _, program := range []string{fmt.Sprintf("/proc/%d/exe", os.Getppid()), mpirun} {
		program, err := filepath.EvalSymlinks(program)
		if err != nil || !filepath.IsAbs(program) {
			continue
		}
		for _, name := range names {
			path := filepath.Join(program, "..", "..", "lib", name)
			if _, err := os.Stat(path); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func load(path string) (*library, error) {
	// Open MPI's plug-ins look for its symbols in the global scope.
	handle, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
	if err != nil {
		return nil, err
	}
	lib := &library{path: path, handle: handle, abi: mpich, world: 0x44000000, byteType: 0x4c00010d, anySource: cInt(-2), ignoreStatus: 1}
	symbols := map[string]*uintptr{
		"MPI_Init_thread": &lib.initThread, "MPI_Finalize": &lib.finalize,
		"MPI_Comm_rank": &lib.commRank, "MPI_Comm_size": &lib.commSize,
		"MPI_Get_library_version": &lib.libraryVersion,
		"MPI_Isend":               &lib.isend, "MPI_Issend": &lib.issend, "MPI_Irecv": &lib.irecv,
		"MPI_Ibarrier": &lib.ibarrier, "MPI_Test": &lib.test, "MPI_Cancel": &lib.cancel,
	}
	if _, err := purego.Dlsym(handle, "ompi_mpi_comm_world"); err == nil {
		lib.abi, lib.anySource, lib.ignoreStatus = openMPI, cInt(-1), 0
		symbols["ompi_mpi_comm_world"], symbols["ompi_mpi_byte"] = &lib.world, &lib.byteType
	}
	for name, address := range symbols {
		if *address, err = purego.Dlsym(handle, name); err != nil {
			return nil, fmt.Errorf("%s is not an MPI 3 library: it lacks some of MPI's functions", path)
		}
	}
	return lib, nil
}

func cInt(n int) uintptr { return uintptr(n) }

// speaksPMI reports whether Open MPI was built with SLURM's PMI 1 or 2, or Cray's.
func (lib *library) speaksPMI() bool { return lib.hasComponent("pmix_s1", "pmix_s2", "pmix_cray") }

// hasComponent asks Open MPI's tool interface, which works before Init. Every
// component has a variable for its version.
func (lib *library) hasComponent(names ...string) bool {
	var begin func(required int32, provided *int32) int32
	var find func(name string, index *int32) int32
	purego.RegisterLibFunc(&begin, lib.handle, "MPI_T_init_thread")
	purego.RegisterLibFunc(&find, lib.handle, "MPI_T_cvar_get_index")
	if begin(threadSerialized, new(int32)) != 0 {
		return true // Init will tell
	}
	return slices.ContainsFunc(names, func(name string) bool { return find(name+"_major_version", new(int32)) == 0 })
}

// version is the first line of the library's description of itself.
func (lib *library) version() string {
	const longest = 8192 // MPI_MAX_LIBRARY_VERSION_STRING in MPICH; Open MPI's is shorter
	var describe func(text *byte, length *int32) int32
	purego.RegisterFunc(&describe, lib.libraryVersion)
	text := make([]byte, longest)
	describe(&text[0], new(int32))
	line := text[:bytes.IndexAny(text, "\x00\n,")]
	return strings.Join(strings.Fields(string(line)), " ")
}
