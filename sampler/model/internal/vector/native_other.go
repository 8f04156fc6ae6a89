//go:build !amd64

package vector

func native() map[int]*Set { return map[int]*Set{} }
