//go:build !amd64

package vector

func native() (int, *Set) { return 1, &twins }
