package main

import (
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm"
)

func joinAllocation(*taskfarm.Config, time.Duration) error { return nil }
