package mpi

import "github.com/ebitengine/purego"

// pmixInfo is PMIx's pmix_info_t, holding a flag.
type pmixInfo struct {
	key       [512]byte
	_         uint64
	valueType uint16
	_         [6]byte
	flag      bool
	_         [23]byte
}

// awaitInit returns when every rank of Open MPI is out of MPI_Init, where a message
// would crash it. Init ends with a fence for that, but in SLURM 22.05 a fence waits
// for other nodes only if it collects data.
func awaitInit() {
	const pmixBool = 1
	collect := &pmixInfo{valueType: pmixBool, flag: true}
	copy(collect.key[:], "pmix.collect")
	// The second name is that of the PMIx built into Open MPI 4.
	for _, name := range []string{"PMIx_Fence", "OPAL_MCA_PMIX3X_PMIx_Fence"} {
		if address, err := purego.Dlsym(purego.RTLD_DEFAULT, name); err == nil {
			var fence func(ranks, rankCount uintptr, options *pmixInfo, optionCount uintptr) int32
			purego.RegisterFunc(&fence, address)
			if fence(0, 0, collect, 1) == 0 {
				return
			}
		}
	}
}
