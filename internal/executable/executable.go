// Package executable tells one build of a program from another.
package executable

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/zeebo/xxh3"
)

// Hash returns a hash of the running program's file, which it reads only once.
func Hash() (string, error) { return hash() }

var hash = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := xxh3.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("executable %x", sum.Sum128().Bytes()), err
})
