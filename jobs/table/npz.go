package table

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"codeberg.org/sbinet/npyio/npy"
	"codeberg.org/sbinet/npyio/npy/float16"
	"github.com/klauspost/compress/flate"
)

// openNPZ makes a column of each vector, and columns X.1, X.2, … of each matrix X.
func openNPZ(r io.ReaderAt, size int64) (columnarFile, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("the archive is cut short, damaged or in a pipe: %w", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var file columnarFile
	for _, entry := range archive.File {
		if entry.Name == "[Content_Types].xml" || entry.Name == "mimetype" {
			return nil, errors.New(spreadsheetAdvice)
		}
		if name, ok := strings.CutSuffix(entry.Name, ".npy"); ok {
			arrays, err := npzArrays(name, entry)
			if err != nil {
				return nil, fmt.Errorf("array %q: %w", name, err)
			}
			file = append(file, arrays...)
		}
	}
	if len(file) == 0 {
		return nil, errors.New("this archive holds no NumPy vectors; if it holds a CSV file, unpack it")
	}
	return file, nil
}

// withArray calls fn with an entry's header and the bytes after it.
func withArray(entry *zip.File, fn func(npy.Header, *bufio.Reader) error) error {
	r, err := entry.Open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	body := bufio.NewReaderSize(r, 64<<10)
	parsed, err := npy.NewReader(body)
	if err != nil {
		return err
	}
	return fn(parsed.Header, body)
}

func npzArrays(name string, entry *zip.File) (arrays []array, err error) {
	err = withArray(entry, func(header npy.Header, _ *bufio.Reader) error {
		shape, element := header.Descr.Shape, elementOf(header.Descr.Type)
		switch {
		case len(shape) == 1 || len(shape) == 2 && shape[1] == 1:
			arrays = []array{{name, shape[0], element.code == 'U' || element.code == 'S', element.vector(entry, shape[0])}}
		case len(shape) == 2 && element.size > 0:
			if float64(shape[0])*float64(shape[1])*float64(element.size) > float64(entry.UncompressedSize64) {
				return io.ErrUnexpectedEOF
			}
			arrays = element.matrix(name, entry, shape[0], shape[1]*count(shape[0] > 0), header.Descr.Fortran)
		}
		return nil
	})
	return arrays, err
}

// An element is a NumPy type. Values are decoded here, as they stream by, because the library
// would first hold the whole array in that type.
type element struct {
	dtype string
	order binary.ByteOrder
	code  byte
	size  int // 0 if the type is not one we read
}

func elementOf(dtype string) element {
	e := element{dtype: strings.Trim(dtype, "'"), order: binary.LittleEndian}
	if len(e.dtype) < 3 {
		return e
	}
	if e.dtype[0] == '>' {
		e.order = binary.BigEndian
	}
	n, _ := strconv.Atoi(e.dtype[2:])
	switch e.code = e.dtype[1]; {
	case n < 0 || n > 4096:
	case e.code == 'U':
		e.size = 4 * n
	case e.code == 'S', strings.IndexByte("biuf", e.code) >= 0 && (n == 1 || n == 2 || n == 4 || n == 8):
		e.size = n
	}
	return e
}

func (e element) vector(entry *zip.File, length int) func(func(value) bool) error {
	return func(yield func(value) bool) error {
		if e.size == 0 {
			return fmt.Errorf("NumPy's type %s is not read: convert it with astype(float) or astype(str)", clip(e.dtype, 60))
		}
		return withArray(entry, func(_ npy.Header, body *bufio.Reader) error {
			buffer := make([]byte, 1024*e.size)
			for left := length; left > 0; left -= 1024 {
				batch := buffer[:min(left, 1024)*e.size]
				if _, err := io.ReadFull(body, batch); err != nil {
					return err
				}
				for ; len(batch) > 0; batch = batch[e.size:] {
					if !yield(e.decode(batch[:e.size])) {
						return nil
					}
				}
			}
			_, err := io.Copy(io.Discard, body) // the checksum is tested at the end
			return err
		})
	}
}

func (e element) matrix(name string, entry *zip.File, rows, columns int, fortran bool) (arrays []array) {
	contents := sync.OnceValues(func() (all []byte, err error) {
		err = withArray(entry, func(_ npy.Header, body *bufio.Reader) error {
			all, err = io.ReadAll(body)
			return err
		})
		return all, err
	})
	down, across := columns*e.size, e.size
	if fortran {
		down, across = e.size, rows*e.size
	}
	for j := range columns {
		arrays = append(arrays, array{fmt.Sprintf("%s.%d", name, j+1), rows, e.code == 'U' || e.code == 'S', func(yield func(value) bool) error {
			all, err := contents()
			for i := 0; err == nil && i < rows && yield(e.decode(all[i*down+j*across:][:e.size])); {
				i++
			}
			return err
		}})
	}
	return arrays
}

func (e element) decode(b []byte) value {
	var word uint64
	switch {
	case e.code == 'S':
		return value{kind: text, text: string(bytes.TrimRight(b, "\x00"))}
	case e.code == 'U':
		var s strings.Builder
		for ; len(b) > 0 && e.order.Uint32(b) != 0; b = b[4:] {
			s.WriteRune(rune(e.order.Uint32(b)))
		}
		return value{kind: text, text: s.String()}
	case e.size == 8:
		word = e.order.Uint64(b)
	case e.size == 4:
		word = uint64(e.order.Uint32(b))
	case e.size == 2:
		word = uint64(e.order.Uint16(b))
	default:
		word = uint64(b[0])
	}
	switch unused := 64 - 8*e.size; {
	case e.code == 'b':
		return booleanValue(word != 0)
	case e.code == 'u':
		return unsignedValue(word)
	case e.code == 'i':
		return integerValue(int64(word<<unused) >> unused)
	case e.size == 2:
		return value{kind: float, number: float64(float16.Float16Frombits(uint16(word)).Float32())}
	case e.size == 4:
		return value{kind: float, number: float64(math.Float32frombits(uint32(word)))}
	}
	return value{kind: float, number: math.Float64frombits(word)}
}
